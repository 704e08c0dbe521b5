// A recurrence whose body is compiled once, however many steps it takes.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/autograd/inner_call.hpp"
#include "constgrad/autograd/replay.hpp"
#include "constgrad/ops/dropout.hpp"
#include "constgrad/ops/scan.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// With `FreshKeys`, each step has dropout keys of its own. Otherwise all steps draw the same masks.
template <class Body, bool FreshKeys = true>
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
    constexpr OperandSet scanned =
        (constgrad::operands(1) | ... | (OperandSet{FreshKeys && is_key<Expr<Others>>} << (2 + K)));
    return constgrad::apply<op::Scan<Trace, scanned>>(
        value_on<State>(call.tape, call.sources[0]), inputs,
        operand<Others, ShapeOf<decltype(inputs)>::extent(0)>(call.tape, call.sources[2 + K])...);
  }

  template <class L, std::size_t Steps>
  static constexpr auto operand([[maybe_unused]] Tape* tape, Source source) {
    if constexpr (FreshKeys && is_key<Expr<L>>) {
      return constgrad::apply<op::StepKeys<Steps>>(detail::value_on<L>(tape, source), detail::next_use(tape));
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
