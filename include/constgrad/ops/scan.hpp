// The step that repeats a whole graph.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

#include "constgrad/expr/axes.hpp"
#include "constgrad/graph/row_counts.hpp"
#include "constgrad/graph/tile.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/ops/basic.hpp"
#include "constgrad/ops/slice.hpp"
#include "constgrad/run/subprogram.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

namespace detail {

/// Records a graph again onto a tape. It is defined with the nested derivatives.
template <class G>
class Replay;

}  // namespace detail

namespace op {

/// The operands are the first state, the inputs [Steps, ...], and the body's other inputs. Those that are `Scanned`
/// have an item for each step too. The result is the state after each step. Backward runs the body again from those, so
/// nothing else is kept.
template <class Body, OperandSet Scanned = operands(1)>
struct Scan {
  static constexpr std::string_view name = "scan";
  static constexpr OpTraits traits{.takes_key = true, .scratches = true};
  static constexpr bool takes_room = true;

  template <detail::TileCut Cut, detail::RowSplit Split>
  using InTile = Scan<
      detail::Tiled<detail::WithRows<Body, detail::RowSource::first_input, detail::RowSplit{Cut.from, Split.stride}>,
                    Cut.to, detail::TileKind::inner>,
      Scanned>;

  static constexpr std::uint64_t signature() { return detail::graph_signature<Body>; }

  static constexpr bool states_axes() {
    return detail::all_state_axes<Body>(std::make_index_sequence<Body::graph.size.steps>{});
  }

  /// It keeps each axis of the state that the body keeps.
  template <class State, class... Others>
  static constexpr Axes axes(State /*first*/, Others... /*others*/) {
    Axes rule;
    [&]<std::size_t... Axis>(std::index_sequence<Axis...>) {
      (rule.add(link_along<Axis, State, Others...>()), ...);
    }(std::make_index_sequence<State::rank>{});
    return rule;
  }

  template <class State, class Inputs>
  static constexpr detail::Spliced<State, 0, 0, Inputs::extent(0)> shape(State /*first*/, Inputs /*inputs*/,
                                                                         auto... /*others*/) {
    return {};
  }

  template <class Inputs>
  static constexpr std::size_t multiply_adds(auto /*first*/, Inputs /*inputs*/, auto... /*others*/) {
    return Inputs::extent(0) * kernels::Constant<Body::graph.multiply_adds()>::value;
  }
  /// The body's workspace and, for backward, a state and two of its gradients.
  template <OperandSet Wanted, class State>
  static constexpr std::size_t scratch(State /*first*/, auto... /*others*/) {
    if constexpr (Wanted == 0) {
      return detail::subprogram_size<Body, 0>;
    } else {
      constexpr OperandSet with_state = Wanted | operands(0);
      return detail::subprogram_size<Body, with_state> + (3 * State::size);
    }
  }

  /// Unrolled, so forward-mode and higher derivatives reach only as far as the limit on a graph's size.
  template <class State, class Inputs, class... Others>
  static constexpr auto plain(State state, Inputs inputs, Others... others) {
    std::array<decltype(constgrad::named(state)), ShapeOf<Inputs>::extent(0)> states;
    for (std::size_t t = 0; t < states.size(); ++t) {
      states[t] = decltype(constgrad::named(state))(
          traced_step(detail::first_tape(state, inputs, others...), t, t == 0 ? state.cut() : states[t - 1].cut(),
                      std::index_sequence_for<Inputs, Others...>{}, inputs, others...));
    }
    return stack_all(states);
  }

  template <class Y, class State>
  static constexpr void forward(Y y, auto room, State first, auto... others) {
    [&]<std::size_t... K>(std::index_sequence<K...>) CONSTGRAD_LAMBDA {
      for (std::size_t t = 0; t < Y::Shape::extent(0); ++t) {
        const typename Y::value_type* const state = t == 0 ? first.data() : &y[(t - 1) * State::size()];
        detail::run_subprogram<Body, 0, typename Y::value_type>(room, &y[t * State::size()], nullptr, {}, state,
                                                                at_step<1 + K>(others, t)...);
      }
    }(std::make_index_sequence<sizeof...(others)>{});
  }

  /// `both` is the operands, then their sinks.
  template <class... Both>
  static constexpr void backward(auto dy, auto y, auto room, Both... both) {
    sweep(dy, y, room, std::tuple{both...}, std::make_index_sequence<(sizeof...(Both) / 2) - 1>{});
  }

 private:
  template <std::size_t Axis, class State, class... Others>
  static constexpr Axes::Link link_along() {
    constexpr detail::RowSplit rows{State::sizes[Axis], State::product(Axis + 1)};
    constexpr const auto& map = detail::WithRows<Body, detail::RowSource::first_input, rows>::map;
    if (!map.splits || map.reduces || map.strides[Body::graph.results[0]] != rows.stride) return {};
    Axes::Link link{AxisFate::kept, Axis + 1};
    link.set(0, Axis);
    std::size_t operand = 0;
    const auto find_axis = [&]<class S>(S /*shape*/) {
      const std::size_t stride = map.strides[++operand];
      for (std::size_t axis = detail::contains(Scanned, operand) ? 1 : 0; axis < S::rank; ++axis) {
        if (S::product(axis, axis + 1) == rows.rows && S::product(axis + 1) == stride)
          link.set(operand, static_cast<int>(axis));
      }
      return stride == 0 || link.of(operand) != no_axis;
    };
    return (find_axis(Others{}) && ...) ? link : Axes::Link{};
  }

  /// The numbers of an operand or a sink that step `t` uses.
  template <std::size_t Operand, class X>
  CONSTGRAD_INLINE static constexpr auto* at_step(X x, [[maybe_unused]] std::size_t t) {
    if constexpr (detail::contains(Scanned, Operand) && !requires { requires !X::wanted; }) {
      return x.data() + (t * X::Shape::product(1));
    } else {
      return x.data();
    }
  }

  template <std::size_t... K, class... X>
  static constexpr auto traced_step(detail::Tape* tape, std::size_t t, detail::Source state,
                                    std::index_sequence<K...> /*others*/, const X&... others) {
    const auto source_of = [&]<bool HasSteps>(std::bool_constant<HasSteps>, const auto& x) {
      if constexpr (!HasSteps) {
        return x.cut();
      } else {
        return x[t].cut();
      }
    };
    const detail::Source sources[]{state, source_of(std::bool_constant<detail::contains(Scanned, 1 + K)>{}, others)...};
    return detail::Replay<Body>(tape, sources).result();
  }

  template <class Y, class All, std::size_t... K>
  CONSTGRAD_INLINE static constexpr void sweep(Y dy, Y y, auto room, All all, std::index_sequence<K...> /*others*/) {
    using T = typename Y::value_type;
    constexpr std::size_t sinks = sizeof...(K) + 1;
    constexpr std::size_t steps = Y::Shape::extent(0);
    constexpr std::size_t size = Y::size() / steps;
    constexpr OperandSet wanted =
        (operands(0) | ... | (OperandSet{std::tuple_element_t<sinks + 1 + K, All>::wanted} << (1 + K)));
    constexpr kernels::Block state{1, size};
    T* const result = room.scratch + detail::subprogram_size<Body, wanted>;
    T* const earlier = result + size;  // The gradients of the state before step t, and after it.
    T* const later = earlier + size;
    kernels::copy<T, state>(later, &dy[(steps - 1) * size]);
    for (std::size_t t = steps; t-- > 0;) {
      t > 0 ? kernels::copy<T, state>(earlier, &dy[(t - 1) * size]) : kernels::fill<size>(earlier, T{0});
      detail::run_subprogram<Body, wanted, T>(
          room, result, later, {earlier, at_step<1 + K>(std::get<sinks + 1 + K>(all), t)...},
          t == 0 ? std::get<0>(all).data() : &y[(t - 1) * size], at_step<1 + K>(std::get<1 + K>(all), t)...);
      kernels::copy<T, state>(later, earlier);
    }
    kernels::for_each_pack<T, size>(
        [&](auto lanes, std::size_t i) { std::get<sinks>(all).add(lanes, i, lanes.load(&later[i])); });
  }

  /// `stack` takes only so many operands, so this goes by halves.
  template <std::size_t First = 0, std::size_t Count = 0, class V, std::size_t All>
  static constexpr auto stack_all(const std::array<V, All>& values) {
    constexpr std::size_t count = Count == 0 ? All : Count;
    if constexpr (count > 32) {
      return constgrad::concat(stack_all<First, count / 2>(values),
                               stack_all<First + (count / 2), count - (count / 2)>(values));
    } else {
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return constgrad::stack(values[First + I]...);
      }(std::make_index_sequence<count>{});
    }
  }
};

}  // namespace op

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
