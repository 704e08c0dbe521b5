// Derivatives as traced operations: a function's tape is recorded again onto another, followed by its chain rule.
//
// The result is an ordinary part of the outer graph, so it can be differentiated again, to any order. No rule is
// written for this. Elementwise slopes run on values in place of packs; tensor operations use their `Adjoint`, their
// linearity or their `plain` composition.
#pragma once

#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/adjoint.hpp"
#include "constgrad/autograd/flat.hpp"
#include "constgrad/autograd/program.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/reduction.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A slope, or zero where it is not finite and the seed is zero. Zeroing their product instead would lose its higher
/// derivatives.
struct GuardedSlope {
  static constexpr std::string_view name = "guarded_slope";
  static constexpr OpTraits traits{
      .cheap = true, .reads_operands = false, .reads_result = false, .fixed_operands = 1, .chooses = true};
  static constexpr auto value(auto seed, auto x) { return constgrad::select(seed == 0 && is_nan(x - hidden(x)), 0, x); }
  static constexpr auto slope(Wrt<1>, auto /*seed*/, auto /*x*/, auto /*y*/) { return 1; }
};

/// `Rule`, on values.
template <class Tree, class = void>
struct TracedRule {
  static constexpr auto value(const Source* leaves) { return value_at<Tree>(*leaves); }
  template <std::size_t Target, bool Guarded>
  static constexpr auto gradient(const Source* /*leaves*/, const auto& /*y*/, const auto& seed) {
    return seed;
  }
};
template <class Op, class... Children>
struct TracedRule<Node<Op, Children...>> : TracedRule<Node<Op, Children...>, std::index_sequence_for<Children...>> {};

template <class Op, class... Children, std::size_t... Child>
struct TracedRule<Node<Op, Children...>, std::index_sequence<Child...>> {
  using Layout = Rule<Node<Op, Children...>>;

  static constexpr auto value(const Source* leaves) {
    return constgrad::apply<Op>(TracedRule<Children>::value(leaves + Layout::template first<Child>)...);
  }

  template <std::size_t Target, bool Guarded>
  static constexpr auto gradient(const Source* leaves, const auto& y, const auto& seed) {
    constexpr std::size_t child = Layout::template child_with<Target>;
    constexpr std::size_t first = Layout::template first<child>;
    using Next = TracedRule<std::tuple_element_t<child, std::tuple<Children...>>>;
    const auto slope =
        detail::slope_of<Op, child>(y, TracedRule<Children>::value(leaves + Layout::template first<Child>)...);
    const auto chained = [&] {
      if constexpr (Guarded && Traced<std::remove_const_t<decltype(slope)>> && !traits_of<Op>.chooses) {
        return seed * constgrad::apply<GuardedSlope>(seed, slope);
      } else {
        return detail::chain(seed, slope);
      }
    };
    return Next::template gradient<Target - first, Guarded>(leaves + first, Next::value(leaves + first), chained());
  }
};

template <class Op>
struct PlainOf {
  constexpr auto operator()(const auto&... x) const { return Op::plain(x...); }
};

template <class Trace>
class Replay;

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
  using LeafAt = decltype(derivative_leaf<Directions, std::tuple_element_t<I, std::tuple<Leaves...>>,
                                          Elementwise<Op> ? Tree::Shape::rank : 0>());
  /// The step as the derivative of operand `I` goes through it.
  template <std::size_t I>
  using Backward = Adjoint<Node<Op, std::conditional_t<K == I, LeafAt<K>, Leaves>...>, I>;

  Tape* tape;
  Source x[sizeof...(K)];

  [[nodiscard]] constexpr Source value() const {
    if constexpr (Elementwise<Op>) {
      return TracedRule<Tree>::value(x).cut();
    } else {
      return constgrad::apply<Op>(value_on<Leaves>(tape, x[K])...).cut();
    }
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
  template <OperandSet Varying>
  [[nodiscard]] constexpr Source push_forward([[maybe_unused]] Source y,
                                              [[maybe_unused]] const Source (&dx)[sizeof...(K)]) const {
    Source sum;
    if constexpr (Elementwise<Op> || is_linear<Op>) {
      (push_operand<K, detail::contains(Varying, K)>(y, dx[K], sum), ...);
    } else {
      using Trace = decltype(checked_plain<Op, Expr<Leaves>...>());
      if constexpr (Valid<Trace>) sum = Replay<Trace>(tape, x).template push_forward<Varying>(dx);
    }
    return sum;
  }

 private:
  template <std::size_t I, bool Guarded = false>
  [[nodiscard]] constexpr auto through_tree(Source y, const auto& seed) const {
    return TracedRule<Tree>::template gradient<I, Guarded>(x, value_at<LeafOf<Tree>>(y), seed);
  }

  template <bool Read, class L>
  static constexpr auto if_read([[maybe_unused]] Source source) {
    if constexpr (Read) {
      return value_at<L>(source);
    } else {
      return 0;
    }
  }

  template <std::size_t I, bool Varies>
  constexpr void push_operand([[maybe_unused]] Source y, [[maybe_unused]] Source dx,
                              [[maybe_unused]] Source& sum) const {
    if constexpr (Varies) {
      if (is_zero(dx)) return;
      if constexpr (Elementwise<Op>) {
        detail::accumulate<Result>(
            sum, detail::spread_to<typename Result::Shape>(through_tree<I>(y, value_at<LeafAt<I>>(dx))));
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

template <class Trace>
class Replay {
  static constexpr const auto& recording = Trace::tape;
  static constexpr std::size_t slots = Trace::size.slots;
  static constexpr std::size_t result_slot = recording.results[0];

 public:
  using Result = typename Trace::Shape::template of<Value, typename Trace::Number>;

  /// Records the function onto `tape`, with these inputs.
  constexpr Replay(Tape* tape, const Source* inputs) : tape_(tape) {
    for (std::size_t i = 0; i < slots; ++i) {
      const Slot& slot = recording.slots[i];
      if (i < Trace::size.inputs) values_[i] = inputs[i];
      if (slot.kind != Slot::Kind::constant) continue;
      const double* const numbers = recording.constants + slot.source;
      values_[i] = slot.size == 1 ? Source{.literal = *numbers} : Source::constant(*tape, numbers, slot.size);
    }
    record(std::make_index_sequence<Program<Trace>::plan.forward_count>{});
  }

  [[nodiscard]] constexpr Result result() const { return Result(values_[result_slot]); }

  /// Reverse mode: the gradient of one input, from that of the result.
  template <std::size_t Input, std::size_t Directions = 1>
  [[nodiscard]] constexpr Source pull_back(Source seed) const {
    using Asked = Program<Trace, AddToInputs<OperandSet{1} << Input>>;
    Source gradients[slots]{};
    gradients[result_slot] = seed;
    sweep<Asked, true, Directions>(gradients, std::make_index_sequence<Asked::plan.backward_count>{});
    return gradients[Input];
  }

  /// Forward mode: the tangent of the result, from those of a set of inputs.
  template <OperandSet Inputs>
  [[nodiscard]] constexpr Source push_forward(const Source* directions) const {
    return push_forward<AddToInputs<Inputs>>(directions, Trace::size.inputs);
  }
  template <class Request, std::size_t Directions = 1>
  [[nodiscard]] constexpr Source push_forward(const Source* directions, std::size_t count) const {
    using Asked = Program<Trace, Request>;
    Source tangents[slots]{};
    for (std::size_t i = 0; i < count; ++i) tangents[i] = directions[i];
    sweep<Asked, false, Directions>(tangents, std::make_index_sequence<Asked::plan.backward_count>{});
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
    constexpr const auto& order = Program<Trace>::plan.forward;
    [[maybe_unused]] const bool done[]{true, record_step<StepAt<order[N]>>(recording.steps[order[N]])...};
  }

  template <class Asked, bool Reverse, std::size_t Directions, std::size_t... N>
  constexpr void sweep([[maybe_unused]] Source* derivatives, std::index_sequence<N...> /*positions*/) const {
    [[maybe_unused]] const bool done[]{
        true, differentiate_at<Asked, Reverse, Directions, Asked::plan.backward[Reverse ? N : sizeof...(N) - 1 - N]>(
                  derivatives)...};
  }

  template <class Asked, bool Reverse, std::size_t Directions, std::size_t Index>
  constexpr bool differentiate_at(Source* derivatives) const {
    constexpr Step step = recording.steps[Index];
    differentiate<StepAt<Index, Directions>, Reverse, Asked::plan.writes[Index].wanted,
                  Asked::plan.writes[Index].guarded>(step, derivatives,
                                                     std::make_index_sequence<step.kernel->operands>{});
    return true;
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
          traced.template push_forward<Wanted>(values_[step.result], {derivatives[operands[K]]...});
    }
  }

  Tape* tape_;
  Source values_[slots]{};
};

template <class Op, std::size_t Operand>
struct PlainGradient {
  template <class... X>
  constexpr auto operator()([[maybe_unused]] const auto& dy, [[maybe_unused]] const X&... x) const {
    using Trace = decltype(checked_plain<Op, X...>());
    if constexpr (Valid<Trace>) {
      const Source sources[]{x.cut()...};
      return std::tuple_element_t<Operand, std::tuple<X...>>(
          Replay<Trace>(detail::first_tape(dy, x...), sources).template pull_back<Operand>(dy.cut()));
    } else {
      return Invalid{};
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
