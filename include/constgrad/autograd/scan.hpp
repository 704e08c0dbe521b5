// A recurrence whose body is compiled once, however many steps it takes.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/flat.hpp"
#include "constgrad/autograd/replay.hpp"
#include "constgrad/autograd/subprogram.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/ops/dropout.hpp"
#include "constgrad/ops/slice.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

/// The operands are the first state, the inputs [Steps, ...], and the body's other inputs. The result is the state
/// after each step. Backward runs the body again from those, so nothing else is kept.
template <class Trace>
struct Scan {
  static constexpr std::string_view name = "scan";
  static constexpr OpTraits traits{.takes_key = true, .scratches = true};

  template <class State, class Inputs>
  static constexpr detail::Spliced<State, 0, 0, Inputs::extent(0)> shape(State /*first*/, Inputs /*inputs*/,
                                                                         auto... /*others*/) {
    return {};
  }
  template <class Inputs>
  static constexpr std::size_t multiply_adds(auto /*first*/, Inputs /*inputs*/, auto... /*others*/) {
    return Inputs::extent(0) * detail::Program<Trace>::plan.multiply_adds;
  }
  /// The body's workspace and, for backward, a state and two of its gradients.
  template <detail::OperandSet Wanted, class State>
  static constexpr std::size_t scratch(State /*first*/, auto... /*others*/) {
    if constexpr (Wanted == 0) {
      return detail::subprogram_size<Trace, 0>;
    } else {
      constexpr detail::OperandSet with_state = Wanted | 1U;
      return detail::subprogram_size<Trace, with_state> + (3 * State::size);
    }
  }

  /// Unrolled, so forward-mode and higher derivatives reach only as far as the limit on a graph's size.
  template <class State, class Inputs, class... Others>
  static constexpr auto plain(State state, Inputs inputs, Others... others) {
    std::array<decltype(constgrad::named(state)), ShapeOf<Inputs>::extent(0)> states;
    for (std::size_t t = 0; t < states.size(); ++t) {
      const detail::Source sources[]{t == 0 ? state.cut() : states[t - 1].cut(), inputs[t].cut(), others.cut()...};
      states[t] = detail::Replay<Trace>(detail::first_tape(state, inputs, others...), sources).result();
    }
    return stack_all(states);
  }

  template <class Y, class State, class Inputs>
  static constexpr void forward(Y y, auto* scratch, State first, Inputs inputs, auto... others) {
    using T = typename Y::value_type;
    constexpr std::size_t steps = Inputs::Shape::extent(0);
    for (std::size_t t = 0; t < steps; ++t) {
      const T* const state = t == 0 ? first.data() : &y[(t - 1) * State::size()];
      detail::run_subprogram<Trace, 0, T>(scratch, &y[t * State::size()], nullptr, {}, state,
                                          &inputs[t * (Inputs::size() / steps)], others.data()...);
    }
  }

  /// `both` is the operands, then their sinks.
  template <class... Both>
  static constexpr void backward(auto dy, auto y, auto* scratch, Both... both) {
    sweep(dy, y, scratch, std::tuple{both...}, std::make_index_sequence<(sizeof...(Both) / 2) - 2>{});
  }

 private:
  template <class Y, class All, std::size_t... K>
  CONSTGRAD_INLINE static constexpr void sweep(Y dy, Y y, auto* scratch, All all,
                                               std::index_sequence<K...> /*others*/) {
    using T = typename Y::value_type;
    constexpr std::size_t sinks = sizeof...(K) + 2;
    constexpr std::size_t steps = Y::Shape::extent(0);
    constexpr std::size_t size = Y::size() / steps;
    constexpr std::size_t input_size = std::tuple_element_t<1, All>::size() / steps;
    constexpr bool inputs_wanted = std::tuple_element_t<sinks + 1, All>::wanted;
    constexpr auto wanted = ((inputs_wanted ? 3U : 1U) | ... |
                             (detail::OperandSet{std::tuple_element_t<sinks + 2 + K, All>::wanted} << (2 + K)));
    constexpr kernels::Block state{1, size};
    T* const result = scratch + detail::subprogram_size<Trace, wanted>;
    T* const earlier = result + size;  // The gradients of the state before step t, and after it.
    T* const later = earlier + size;
    kernels::copy<T, state>(later, &dy[(steps - 1) * size]);
    for (std::size_t t = steps; t-- > 0;) {
      t > 0 ? kernels::copy<T, state>(earlier, &dy[(t - 1) * size]) : kernels::fill<size>(earlier, T{0});
      detail::run_subprogram<Trace, wanted, T>(
          scratch, result, later,
          {earlier, inputs_wanted ? std::get<sinks + 1>(all).data() + (t * input_size) : nullptr,
           std::get<sinks + 2 + K>(all).data()...},
          t == 0 ? std::get<0>(all).data() : &y[(t - 1) * size], &std::get<1>(all)[t * input_size],
          std::get<2 + K>(all).data()...);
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

namespace detail {

template <class Body>
struct ScanOf {
  template <class State, class Inputs, class... Others>
  constexpr auto operator()([[maybe_unused]] const State& state, [[maybe_unused]] const Inputs& inputs,
                            [[maybe_unused]] const Others&... others) const {
    using Row = std::remove_cvref_t<decltype(constgrad::named(inputs[0]))>;
    if constexpr (!Valid<Row>) {
      return inputs[0];
    } else {
      using Call = InnerCall<Body, State, Row, Others...>;
      using Trace = typename Call::Trace;
      if constexpr (!Valid<Trace>) {
        return Invalid{};
      } else if constexpr (Trace::returns_tuple || !std::is_same_v<typename Trace::Shape, ShapeOf<State>>) {
        return reject<StateMistake<ShapeOf<State>, typename Trace::Shape>, State, Inputs>();
      } else if constexpr (!Real<typename Call::template Placeholder<State>::value_type>) {
        // The states are real numbers, and the gradient flows through them, even if the first is an integer.
        return (*this)(constgrad::cast<typename Trace::Number>(
                           detail::as_inner<typename Call::T>(state, detail::first_tape(inputs, others...))),
                       inputs, others...);
      } else if constexpr (detail::length(typename Call::Leaves{}) > 64) {
        return reject<mistake::ScanOperands<limit<64>, given<detail::length(typename Call::Leaves{})>>, State,
                      Inputs>();
      } else {
        const Call call(state, Row(inputs[0]), others...);
        return record<Trace>(call, inputs, typename Call::Leaves{},
                             std::make_index_sequence<detail::length(typename Call::Leaves{}) - 2>{});
      }
    }
  }

  template <class Trace, class State, class Row, class... Others, std::size_t... K>
  static constexpr auto record(const auto& call, const auto& inputs, List<State, Row, Others...> /*leaves*/,
                               std::index_sequence<K...> /*others*/) {
    return constgrad::apply<op::Scan<Trace>>(value_on<State>(call.tape, call.sources[0]), inputs,
                                             operand<Others>(call.tape, call.sources[2 + K])...);
  }

  /// The body numbers its uses of a key from zero, as every other body does. So each scan gets a key of its own.
  template <class L>
  static constexpr auto operand([[maybe_unused]] Tape* tape, Source source) {
    if constexpr (is_key<Expr<L>>) {
      return constgrad::apply<op::DerivedKey>(detail::value_on<L>(tape, source), tape->size.steps);
    } else {
      return detail::value_at<L>(source);
    }
  }
};

template <class Body, std::size_t Steps>
struct RepeatOf {
  struct Counted {
    constexpr auto operator()(const auto& state, const auto& /*nothing*/, const auto&... others) const {
      return Body{}(state, others...);
    }
  };
  template <class State>
  constexpr auto operator()(const State& state, const auto&... others) const {
    return ScanOf<Counted>{}(state, Value<int, Steps>(0), others...);
  }
};

template <class Body, class Function>
constexpr auto without_captures() {
  if constexpr (Stateless<Body>) {
    return Function{};
  } else {
    return reject<mistake::Captures<Body>>();
  }
}

}  // namespace detail

/// `state = body(state, inputs[t], others...)` for each t. Returns the state after each step: [Steps, ...].
/// The body captures nothing; models and other values reach it through `others`.
template <Function Body>
constexpr auto scan(Body /*body*/, const Operand auto& state, const TensorLike auto& inputs, const auto&... others) {
  return detail::call(detail::without_captures<Body, detail::ScanOf<Body>>(), state, inputs, others...);
}

/// The same without inputs: `state = body(state, others...)`, `Steps` times.
template <std::size_t Steps, Function Body>
constexpr auto scan(Body /*body*/, const Operand auto& state, const auto&... others) {
  return detail::call(detail::without_captures<Body, detail::RepeatOf<Body, Steps>>(), state, others...);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
