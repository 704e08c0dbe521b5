// Derivatives as traced operations: a function's graph is recorded again onto another, followed by its backward steps.
//
// They are the steps that `differentiate` chooses for a training step, with the same rules. But here they become an
// ordinary part of the outer graph, so they can be differentiated again, to any order. Elementwise rules run on values
// in place of packs; tensor operations use their `Adjoint`, their linearity or their `plain` composition.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/inner_call.hpp"
#include "constgrad/graph/differentiate.hpp"
#include "constgrad/ops/adjoint.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/reduction.hpp"
#include "constgrad/ops/scan.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class Op>
struct PlainOf {
  constexpr auto operator()(const auto&... x) const { return Op::plain(x...); }
};

template <class Op, class... X>
constexpr auto checked_plain() {
  if constexpr (requires(const X&... x) { Op::plain(x...); }) {
    return checked_trace<PlainOf<Op>, X...>();
  } else {
    return reject<mistake::HigherDerivative<Op>>();
  }
}

constexpr bool is_zero(const Source& source) {
  return source.tape == nullptr && source.literal == 0 && source.patch_count == 0;
}

/// Adds a term to a sum that starts as a literal zero.
template <class L>
constexpr void accumulate(Source& sum, const auto& term) {
  sum = is_zero(sum) ? Expr<L>(term).cut() : Expr<L>(value_at<L>(sum) + term).cut();
}

/// The leaf of a derivative of `L`, in `Directions` directions at once along a new first axis. Further axes of size 1
/// bring it to the rank of a result that it broadcasts to.
template <std::size_t Directions, class L, std::size_t Rank = L::Shape::rank>
constexpr auto derivative_leaf() {
  if constexpr (Directions == 1) {
    return L{};
  } else if constexpr (L::Shape::rank < Rank) {
    return derivative_leaf<
        Directions, typename Spliced<typename L::Shape, 0, 0, 1>::template of<Leaf, typename L::value_type>, Rank>();
  } else {
    return typename Spliced<typename L::Shape, 0, 0, Directions>::template of<Leaf, typename L::value_type>{};
  }
}

template <class Tree, std::size_t Directions, class = typename Tree::Leaves,
          class = std::make_index_sequence<Tree::leaf_count>>
struct TracedStep;

/// One step of a tape, recorded again, and its derivatives in both modes. More than one direction needs an elementwise
/// step, or a linear one that batches.
template <class Op, class... Children, std::size_t Directions, class... Leaves, std::size_t... K>
struct TracedStep<Node<Op, Children...>, Directions, List<Leaves...>, std::index_sequence<K...>> {
  using Tree = Node<Op, Children...>;
  using Result = decltype(derivative_leaf<Directions, LeafOf<Tree>>());
  template <std::size_t I>
  using OperandAt = std::tuple_element_t<I, std::tuple<Leaves...>>;
  template <std::size_t I>
  using LeafAt = decltype(derivative_leaf<Directions, OperandAt<I>, Elementwise<Op> ? Tree::Shape::rank : 0>());
  /// The step as the derivative of operand `I` goes through it.
  template <std::size_t I>
  using Backward = Adjoint<Node<Op, std::conditional_t<K == I, LeafAt<K>, Leaves>...>, I>;

  Tape* tape;
  Source x[sizeof...(K)];

  [[nodiscard]] constexpr Source value() const {
    if constexpr (Elementwise<Op>) {
      return Rule<Tree>::value(x).cut();
    } else {
      return constgrad::apply<Op>(value_on<Leaves>(tape, x[K])...).cut();
    }
  }

  /// Whether the step multiplies one vector by a matrix, which can then stand for its product with an identity.
  template <bool Reverse>
  static constexpr bool skips_identity() {
    if constexpr (Directions > 1 && requires { Op::template times_identity<Reverse>(Value<float, 1, 1>{}); })
      return width_of<Expr<std::conditional_t<Reverse, Tree, OperandAt<0>>>> == Directions;
    return false;
  }

  template <bool Reverse>
  [[nodiscard]] constexpr Source times_identity() const {
    return Op::template times_identity<Reverse>(value_on<OperandAt<1>>(tape, x[1])).cut();
  }

  /// Adds the gradient of operand `I` to `sum`.
  template <std::size_t I, bool Wanted, bool Guarded>
  constexpr void pull_back([[maybe_unused]] Source y, [[maybe_unused]] Source dy, [[maybe_unused]] Source& sum) const {
    if constexpr (Wanted && Elementwise<Op>) {
      detail::accumulate<LeafAt<I>>(
          sum, detail::sum_to<typename LeafAt<I>::Shape>(through_tree<I, Guarded>(y, value_at<Result>(dy))));
    } else if constexpr (Wanted) {
      detail::accumulate<LeafAt<I>>(
          sum, constgrad::apply<Backward<I>>(value_on<Result>(tape, dy),
                                             if_read<detail::contains(Backward<I>::read, K), Leaves>(x[K])...));
    }
  }

  /// The tangent of the result, from those of the `Varying` operands.
  template <OperandSet Varying, bool Guarded>
  [[nodiscard]] constexpr Source push_forward([[maybe_unused]] Source y,
                                              [[maybe_unused]] const Source (&dx)[sizeof...(K)]) const {
    Source sum;
    if constexpr (Elementwise<Op> || is_linear<Op>) {
      (push_operand<K, detail::contains(Varying, K), Guarded>(y, dx[K], sum), ...);
    } else {
      using Trace = decltype(checked_plain<Op, Expr<Leaves>...>());
      if constexpr (Valid<Trace>) sum = Replay<Trace>(tape, x).template push_forward<Varying>(dx);
    }
    return sum;
  }

 private:
  template <std::size_t I, bool Guarded>
  [[nodiscard]] constexpr auto through_tree(Source y, const auto& seed) const {
    return Rule<Tree>::template gradient<I, Guarded>(x, value_at<LeafOf<Tree>>(y), seed);
  }

  template <bool Read, class L>
  static constexpr auto if_read([[maybe_unused]] Source source) {
    if constexpr (Read) {
      return value_at<L>(source);
    } else {
      return 0;
    }
  }

  template <std::size_t I, bool Varies, bool Guarded>
  constexpr void push_operand([[maybe_unused]] Source y, [[maybe_unused]] Source dx,
                              [[maybe_unused]] Source& sum) const {
    if constexpr (Varies) {
      if (is_zero(dx)) return;
      if constexpr (Elementwise<Op>) {
        detail::accumulate<Result>(
            sum, detail::spread_to<typename Result::Shape>(through_tree<I, Guarded>(y, value_at<LeafAt<I>>(dx))));
      } else {
        constexpr OperandSet kept = Backward<I>::read;
        detail::accumulate<Result>(sum, constgrad::apply<Op>(value_on<std::conditional_t<K == I, LeafAt<K>, Leaves>>(
                                            tape, K == I              ? dx
                                                  : contains(kept, K) ? x[K]
                                                                      : Source{})...));
      }
    }
  }
};

template <class Tree>
constexpr bool closes() {
  if constexpr (Elementwise<typename Tree::Root>) {
    return Rule<Tree>::closes();
  } else {
    return Kernel<Tree>::chooses;
  }
}

/// The steps after one whose slope can be closed. Reverse mode drops what reaches a closed slope, even if it is not
/// finite. To agree with that, forward mode keeps the zero that comes from there, whatever the later slopes are.
template <class Trace, class Asked, std::size_t... N>
constexpr auto steps_after_closing(std::index_sequence<N...> /*backward calls*/) {
  constexpr const auto& sweeps = sweeps_of<Trace, Asked>;
  constexpr bool closing[]{
      detail::closes<TreeOf<Trace::graph.steps[sweeps.calls[sweeps.forward_count + N].step].kernel>>()..., false};
  std::array<bool, Trace::graph.size.steps> after{};
  bool may_be_zero[Trace::graph.size.slot_count]{};
  for (std::size_t n = sizeof...(N); n-- > 0;) {
    const std::size_t i = sweeps.calls[sweeps.forward_count + n].step;
    const Step& step = Trace::graph.steps[i];
    for (std::size_t k = 0; k < step.kernel->operands; ++k)
      after[i] = after[i] || may_be_zero[Trace::graph.operands[step.first_operand + k]];
    may_be_zero[step.result] = after[i] || closing[n];
  }
  return after;
}

template <class Trace, class Asked>
using BackwardCalls =
    std::make_index_sequence<sweeps_of<Trace, Asked>.call_count - sweeps_of<Trace, Asked>.forward_count>;

template <class Trace, class Asked>
inline constexpr auto guarded_tangents = detail::steps_after_closing<Trace, Asked>(BackwardCalls<Trace, Asked>{});

template <class Trace>
class Replay {
  static constexpr const auto& recording = Trace::graph;
  static constexpr std::size_t slot_count = recording.size.slot_count;
  static constexpr std::size_t result_slot = recording.results[0];

 public:
  /// Records the function onto `tape`, with these inputs.
  constexpr Replay(Tape* tape, const Source* inputs) : tape_(tape) {
    for (std::size_t i = 0; i < slot_count; ++i) {
      const Slot& slot = recording.slot_table[i];
      if (i < recording.size.inputs) values_[i] = inputs[i];
      if (slot.kind != Slot::Kind::constant) continue;
      const double* const numbers = recording.constants + slot.source;
      values_[i] = slot.size == 1 ? Source{.literal = *numbers} : Source::constant(*tape, numbers, slot.size);
    }
    record(std::make_index_sequence<recording.size.steps>{});
  }

  [[nodiscard]] constexpr Source result() const { return values_[result_slot]; }

  /// Reverse mode: the gradient of one input, from that of the result. In both modes, several `Directions` are the rows
  /// of an identity matrix.
  template <std::size_t Input, std::size_t Directions = 1>
  [[nodiscard]] constexpr Source pull_back(Source seed) const {
    using Asked = AddToInputs<constgrad::operands(Input)>;
    Source gradients[slot_count]{};
    gradients[result_slot] = seed;
    sweep<Asked, true, Directions>(gradients, BackwardCalls<Trace, Asked>{});
    return gradients[Input];
  }

  /// Forward mode: the tangent of the result, from those of a set of inputs.
  template <OperandSet Inputs>
  [[nodiscard]] constexpr Source push_forward(const Source* directions) const {
    return push_forward<AddToInputs<Inputs>>(directions, recording.size.inputs);
  }
  template <class Asked, std::size_t Directions = 1>
  [[nodiscard]] constexpr Source push_forward(const Source* directions, std::size_t count) const {
    Source tangents[slot_count]{};
    for (std::size_t i = 0; i < count; ++i) tangents[i] = directions[i];
    sweep<Asked, false, Directions>(tangents, BackwardCalls<Trace, Asked>{});
    return tangents[result_slot];
  }

 private:
  template <std::size_t Index, std::size_t Directions = 1>
  using StepAt = TracedStep<TreeOf<recording.steps[Index].kernel>, Directions>;

  template <class Traced>
  [[nodiscard]] constexpr Traced with_operands(const Step& step) const {
    Traced traced{tape_, {}};
    for (std::size_t k = 0; k < step.kernel->operands; ++k)
      traced.x[k] = values_[recording.operands[step.first_operand + k]];
    return traced;
  }

  template <class Traced>
  constexpr bool record_step(const Step& step) {
    values_[step.result] = with_operands<Traced>(step).value();
    return true;
  }

  // Lists, because clang limits a fold to 256 terms.
  template <std::size_t... N>
  constexpr void record(std::index_sequence<N...> /*positions*/) {
    [[maybe_unused]] const bool done[]{true, record_step<StepAt<N>>(recording.steps[N])...};
  }

  template <class Asked, bool Reverse, std::size_t Directions, std::size_t... N>
  constexpr void sweep([[maybe_unused]] Source* derivatives, std::index_sequence<N...> /*positions*/) const {
    [[maybe_unused]] const bool done[]{
        true, differentiate_at<Asked, Reverse, Directions, recording.size.steps + (Reverse ? N : sizeof...(N) - 1 - N)>(
                  derivatives)...};
  }

  template <class Asked, bool Reverse, std::size_t Directions, std::size_t Index>
  constexpr bool differentiate_at(Source* derivatives) const {
    constexpr KernelCall call = sweeps_of<Trace, Asked>.calls[Index];
    constexpr Step step = recording.steps[call.step];
    using Traced = StepAt<call.step, Directions>;
    constexpr std::size_t first_operand = recording.operands[step.first_operand];
    constexpr bool meets_seed = Reverse ? step.result == result_slot : first_operand == 0;
    if constexpr (meets_seed && Traced::template skips_identity<Reverse>()) {
      derivatives[Reverse ? first_operand : step.result] =
          with_operands<Traced>(step).template times_identity<Reverse>();
    } else {
      differentiate<Traced, Reverse, call.writes.wanted, is_guarded<Asked, Reverse>(call)>(
          step, derivatives, std::make_index_sequence<step.kernel->operands>{});
    }
    return true;
  }

  template <class Asked, bool Reverse>
  static constexpr bool is_guarded(const KernelCall& call) {
    if constexpr (Reverse) {
      return call.writes.guarded;
    } else {
      return guarded_tangents<Trace, Asked>[call.step];
    }
  }

  template <class Traced, bool Reverse, OperandSet Wanted, bool Guarded, std::size_t... K>
  constexpr void differentiate(const Step& step, Source* derivatives, std::index_sequence<K...> /*operands*/) const {
    const auto traced = with_operands<Traced>(step);
    const std::size_t* const operands = recording.operands + step.first_operand;
    if constexpr (Reverse) {
      if (is_zero(derivatives[step.result])) return;
      (traced.template pull_back<K, detail::contains(Wanted, K), Guarded>(
           values_[step.result], derivatives[step.result], derivatives[operands[K]]),
       ...);
    } else {
      derivatives[step.result] =
          traced.template push_forward<Wanted, Guarded>(values_[step.result], {derivatives[operands[K]]...});
    }
  }

  Tape* tape_;
  Source values_[slot_count]{};
};

template <class Op, std::size_t Operand>
struct PlainGradient {
  template <class... X>
  using Trace = decltype(detail::checked_trace<PlainGradient, X...>());

  template <class... X>
  constexpr auto operator()([[maybe_unused]] const auto& dy, [[maybe_unused]] const X&... x) const {
    using Composed = decltype(checked_plain<Op, X...>());
    if constexpr (Valid<Composed>) {
      const Source sources[]{x.cut()...};
      return std::tuple_element_t<Operand, std::tuple<X...>>(
          Replay<Composed>(detail::first_tape(dy, x...), sources).template pull_back<Operand>(dy.cut()));
    } else {
      return Invalid{};
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
