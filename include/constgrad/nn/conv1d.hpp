// Convolution along time.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "constgrad/nn/extras.hpp"
#include "constgrad/nn/module.hpp"
#include "constgrad/ops/matmul.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/slice.hpp"
#include "constgrad/ops/unfold.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

struct Conv1dOptions {
  std::size_t stride = 1;
  std::size_t dilation = 1;
  std::size_t padding = 0;  // Zeros at both ends.
  bool causal = false;      // Zeros before the start, so that no output depends on a later input.
};

/// PyTorch's `nn.Conv1d`: [..., In, Time] -> [..., Out, windows]. A causal one also streams: `layer(x, state)` gives a
/// tuple of the output and the new state, for a block whose length the stride divides, or for one sample [In].
template <std::size_t In, std::size_t Out, std::size_t Taps, Conv1dOptions Options = Conv1dOptions{}, Real T = float>
  requires(Options.stride > 0 && Options.dilation > 0 && (!Options.causal || Options.padding == 0))
struct Conv1d : Module<Conv1d<In, Out, Taps, Options, T>> {
  BOOST_HANA_DEFINE_STRUCT(Conv1d, (Parameter<T, Out, In, Taps>, weight), (Parameter<T, Out>, bias));
  static constexpr std::array settings{Setting{"stride", Options.stride}, Setting{"dilation", Options.dilation},
                                       Setting{"padding", Options.padding}, Setting{"causal", Options.causal}};
  static constexpr std::size_t history = Options.dilation * (Taps - 1);

  /// The last inputs, zero by default. Name a batch size if the input has one.
  template <std::size_t... Batch>
  using State = Tensor<T, Batch..., In, history == 0 ? 1 : history>;

  [[nodiscard]] constexpr auto forward(const auto& x) const {
    return convolve<Options.causal ? history : Options.padding, Options.padding>(x);
  }

  template <class X, class S>
    requires(Options.causal && !detail::Extra<S>)
  [[nodiscard]] constexpr auto forward(const X& x, [[maybe_unused]] const S& state) const {
    if constexpr (ShapeOf<X>::rank == 1) {
      const auto [y, next] = forward(constgrad::reshape<ShapeOf<X>::size, 1>(x), state);
      return std::tuple{constgrad::reshape<Out>(y), next};
    } else if constexpr (ShapeOf<X>::rank == 0 || detail::width_of<X> % Options.stride != 0) {
      return std::tuple{reject<mistake::BlockLength<expected<Options.stride>, given<detail::width_of<X>>>, X>(),
                        Invalid{}};
    } else if constexpr (!std::is_same_v<ShapeOf<S>, StateFor<X>>) {
      return std::tuple{reject<detail::StateMistake<StateFor<X>, ShapeOf<S>>, X, S>(), Invalid{}};
    } else if constexpr (history == 0) {
      return std::tuple{convolve<0, 0>(x), state};
    } else {
      const auto joined = constgrad::concat<-1>(state, constgrad::apply<op::Flush>(x));
      return std::tuple{convolve<0, 0>(joined),
                        constgrad::slice<-1, detail::width_of<X>, detail::width_of<X> + history>(joined)};
    }
  }

  constexpr void reset_parameters(auto& initializer) {
    initializer.weight(weight);
    initializer.bias(bias, In * Taps);
  }

 private:
  template <class X>
  using StateFor = detail::Replaced<ShapeOf<X>, -1, history == 0 ? 1 : history>;

  template <std::size_t Before, std::size_t After, class X>
  [[nodiscard]] constexpr auto convolve([[maybe_unused]] const X& x) const {
    if constexpr (ShapeOf<X>::rank < 2 || ShapeOf<X>::extent(-2) != In) {
      return reject<mistake::SequenceShape<expected<In>, typename ShapeOf<X>::template as<given>>, X>();
    } else {
      const auto windows =
          constgrad::apply<op::Unfold<op::Windows{Taps, Options.stride, Options.dilation, Before, After}>>(x);
      return constgrad::matmul(constgrad::reshape<Out, In * Taps>(weight), windows) + constgrad::reshape<Out, 1>(bias);
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
