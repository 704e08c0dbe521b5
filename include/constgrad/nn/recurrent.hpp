// Recurrent layers with PyTorch's names and gate order, batch first.
#pragma once

#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/scan.hpp"
#include "constgrad/nn/cells.hpp"
#include "constgrad/nn/extras.hpp"
#include "constgrad/nn/initialize.hpp"
#include "constgrad/nn/module.hpp"
#include "constgrad/nn/weight_matrix.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

template <class Cell, std::size_t In, std::size_t Hidden, class T>
struct RecurrentWeights {
  static constexpr std::size_t gates = Cell::gates * Hidden;
  BOOST_HANA_DEFINE_STRUCT(RecurrentWeights, (WeightMatrix<T, gates, In>, weight_ih),
                           (WeightMatrix<T, gates, Hidden>, weight_hh), (Parameter<T, gates>, bias_ih),
                           (Parameter<T, gates>, bias_hh));

  constexpr void reset_parameters(auto& initializer) {
    const auto draw = [&](auto& tensor) { initializer.uniform(tensor, init::within_root<T>(1, Hidden)); };
    detail::scan_tensors(*this, draw);
  }
};

/// One step of one layer, given the input's share of the gates. A state is [..., Cell::parts * Hidden], h first.
template <class Cell>
struct RecurrentStep {
  constexpr auto operator()(const auto& state, const auto& from_input, const auto& weight, const auto& bias) const {
    const auto h = constgrad::part<0, Cell::parts>(state);
    return Cell::next(state, from_input, constgrad::linear(h, weight, bias));
  }
};

template <class Cell, std::size_t In, std::size_t Hidden, class T, std::size_t... Layer>
hana::basic_tuple<RecurrentWeights<Cell, Layer == 0 ? In : Hidden, Hidden, T>...> recurrent_layers(
    std::index_sequence<Layer...>);

}  // namespace detail

/// `LayerCount` layers of a cell. `x` is [Batch, Time, In], [Time, In], or one sample [In].
/// `layer(x)` starts from a zero state and gives [..., Hidden]. `layer(x, state)` gives a tuple of that and the new
/// state.
template <class Cell, std::size_t In, std::size_t Hidden, std::size_t LayerCount, Real T>
  requires(LayerCount > 0)
struct Recurrent : Module<Recurrent<Cell, In, Hidden, LayerCount, T>> {
  static constexpr bool layers_are_members = true;
  static constexpr bool names_layers_by_suffix = true;
  static constexpr std::string_view name = Cell::name;
  static constexpr std::size_t input_width = In;

  /// Zero by default. Each row is h, followed for an LSTM by c. Name a batch size if the input has one.
  template <std::size_t... Batch>
  using State = Tensor<T, LayerCount, Batch..., Cell::parts * Hidden>;

  decltype(detail::recurrent_layers<Cell, In, Hidden, T>(std::make_index_sequence<LayerCount>{})) layers;

  template <class X>
  [[nodiscard]] constexpr auto forward(const X& x) const {
    return std::get<0>(forward(x, typename StateFor<X>::template of<Value, T>(0)));
  }

  template <class X, class S>
    requires(!detail::Extra<S>)
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const X& x, [[maybe_unused]] const S& state) const {
    if constexpr (detail::width_of<X> != In) {
      return std::tuple{reject<detail::WidthMistake<In, X>, X>(), Invalid{}};
    } else if constexpr (ShapeOf<X>::rank > 3) {
      return std::tuple{reject<mistake::SequenceShape<typename ShapeOf<X>::template as<given>>, X>(), Invalid{}};
    } else if constexpr (!std::is_same_v<ShapeOf<S>, StateFor<X>>) {
      return std::tuple{reject<detail::StateMistake<StateFor<X>, ShapeOf<S>>, X, S>(), Invalid{}};
    } else {
      const auto [y, last] = run<0>(swap_batch_and_time(constgrad::apply<op::Flush>(x)), state);
      return std::tuple{swap_batch_and_time(y), last};
    }
  }

 private:
  template <class X>
  using StateFor = ShapeOf<std::conditional_t<ShapeOf<X>::rank == 3, State<ShapeOf<X>::extent(0)>, State<>>>;

  template <class X>
  static constexpr auto swap_batch_and_time(const X& x) {
    if constexpr (ShapeOf<X>::rank == 3) {
      return constgrad::transpose<0, 1>(x);
    } else {
      return x;
    }
  }

  /// The layers from `Layer` on, with time as the first axis. The input's share of all steps is one matrix product.
  template <std::size_t Layer, class X, class S>
  [[nodiscard]] constexpr auto run(const X& x, const S& states) const {
    const auto& weights = boost::hana::at_c<Layer>(layers);
    const auto from_input = constgrad::linear(x, weights.weight_ih, weights.bias_ih);
    const auto first =
        constgrad::reshape(constgrad::part<Layer, LayerCount, 0>(states), detail::Replaced<ShapeOf<S>, 0>{});
    const auto all = [&] {
      if constexpr (ShapeOf<X>::rank == 1) {
        return detail::RecurrentStep<Cell>{}(first, from_input, weights.weight_hh, weights.bias_hh);
      } else {
        return constgrad::scan(detail::RecurrentStep<Cell>{}, first, from_input, weights.weight_hh, weights.bias_hh);
      }
    }();
    constexpr std::size_t steps = ShapeOf<X>::rank == 1 ? 1 : ShapeOf<X>::extent(0);
    const auto last =
        constgrad::reshape(constgrad::part<steps - 1, steps, 0>(all), detail::Replaced<ShapeOf<S>, 0, 1>{});
    if constexpr (Layer + 1 == LayerCount) {
      return std::tuple{constgrad::part<0, Cell::parts>(all), last};
    } else {
      const auto [y, later] = run<Layer + 1>(constgrad::part<0, Cell::parts>(all), states);
      return std::tuple{y, constgrad::concat(last, later)};
    }
  }
};

template <std::size_t In, std::size_t Hidden, std::size_t LayerCount = 1, Real T = float>
using RNN = Recurrent<cell::RNN, In, Hidden, LayerCount, T>;
template <std::size_t In, std::size_t Hidden, std::size_t LayerCount = 1, Real T = float>
using GRU = Recurrent<cell::GRU, In, Hidden, LayerCount, T>;
template <std::size_t In, std::size_t Hidden, std::size_t LayerCount = 1, Real T = float>
using LSTM = Recurrent<cell::LSTM, In, Hidden, LayerCount, T>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
