// The value of an elementwise tree, and the chain rule through it.
//
// There is one rule for all derivatives. A kernel runs it on one pack for each leaf. A nested derivative runs it on one
// traced value for each leaf, which records it as further steps.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/builtins.hpp"
#include "constgrad/expr/operand.hpp"
#include "constgrad/expr/operation.hpp"
#include "constgrad/expr/tree.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

template <class Tree>
class Expr;

template <Operation Op, Operand... X>
constexpr auto apply(const X&... x);

namespace detail {

template <class Op, std::size_t Operand, class Y, class... X>
CONSTGRAD_INLINE constexpr auto slope_of(Y y, X... x) {
  if constexpr (sizeof...(X) == 1) {
    return Op::slope(x..., y);
  } else {
    return Op::slope(Wrt<Operand>{}, x..., y);
  }
}

/// A comparison, of packs or of traced values.
template <class Slope>
concept Condition = requires(Slope slope) { simd::any(slope); } || Slope::tree::Root::is_condition;

/// A slope that passes nothing on where it is closed, not even an infinite seed.
template <class Slope>
concept Closes = Condition<Slope> || requires(Slope slope) { slope.open; };

template <class Open, class Seed>
CONSTGRAD_INLINE constexpr auto gate(const Open& open, const Seed& seed) {
  if constexpr (Traced<Open>) {
    return constgrad::apply<op::Gate>(open, seed);
  } else {
    return simd::select(open, seed, 0);
  }
}

/// The seed times the slope. If `Guarded`, a seed of zero gives zero even where the slope is not finite.
template <bool Guarded, class Seed, class Slope>
CONSTGRAD_INLINE constexpr auto chain(const Seed& seed, const Slope& slope) {
  if constexpr (Condition<Slope>) {
    return detail::gate(slope, seed);
  } else if constexpr (Closes<Slope>) {
    return detail::gate(slope.open, detail::chain<Guarded>(seed, slope.factor));
  } else if constexpr (!Guarded || std::is_arithmetic_v<Slope>) {
    return seed * slope;
  } else if constexpr (Traced<Slope>) {
    return seed * constgrad::apply<op::GuardedSlope>(seed, slope);
  } else {
    return simd::select(seed == 0, 0, seed * slope);
  }
}

/// A leaf. `leaves` points to packs, or to the sources of traced values.
template <class Tree, class Children = void>
struct Rule {
  static constexpr OperandSet differentiable = 1;
  static constexpr bool chooses = false;

  static constexpr Reads reads(OperandSet /*wanted*/) { return {}; }
  static constexpr bool closes() { return false; }

  template <class Number>
  CONSTGRAD_INLINE static constexpr auto value(const Number* leaves) {
    return std::conditional_t<simd::AnyPack<Number>, Number, Expr<Tree>>(*leaves);
  }

  template <std::size_t Target, bool Guarded, class Number, class Y, class Seed>
  CONSTGRAD_INLINE static constexpr Seed gradient(const Number* /*leaves*/, const Y& /*y*/, const Seed& seed) {
    return seed;
  }
};

template <class Op, class... Children>
struct Rule<Node<Op, Children...>> : Rule<Node<Op, Children...>, std::index_sequence_for<Children...>> {};

template <class Op, class... Children, std::size_t... Child>
struct Rule<Node<Op, Children...>, std::index_sequence<Child...>> {
  template <std::size_t Of>
  static constexpr std::size_t first = detail::first_leaf<Of, Children...>();

  static constexpr OperandSet varying = traits_of<Op>.differentiable ? ~traits_of<Op>.fixed_operands : 0;
  static constexpr OperandSet differentiable =
      ((detail::contains(varying, Child) ? Rule<Children>::differentiable << first<Child> : 0) | ...);
  static constexpr bool chooses = traits_of<Op>.chooses || (Rule<Children>::chooses || ...);

  /// The leaves that the gradients of the `wanted` ones read. An inner node's value is computed again from its leaves.
  static constexpr Reads reads(OperandSet wanted) {
    constexpr OperandSet under[]{detail::first_operands(Children::leaf_count) << first<Child>...};
    constexpr OpTraits traits = traits_of<Op>;
    const Reads own = detail::reads_of(traits, (((wanted & under[Child]) != 0 ? OperandSet{1} << Child : 0) | ...));
    const Reads below[]{Rule<Children>::reads((wanted & under[Child]) >> first<Child>)...};
    return {((detail::contains(own.operands, Child) || below[Child].result ? under[Child]
                                                                           : below[Child].operands << first<Child>) |
             ...),
            own.result};
  }

  /// Whether a slope in the tree can be closed, as that of relu is below zero.
  static constexpr bool closes() { return ((closes_for<Child>() || Rule<Children>::closes()) || ...); }

  template <class Number>
  CONSTGRAD_INLINE static constexpr auto value(const Number* leaves) {
    if constexpr (simd::AnyPack<Number>) {
      return Number(Op::value(Rule<Children>::value(leaves + first<Child>)...));
    } else {
      return constgrad::apply<Op>(Rule<Children>::value(leaves + first<Child>)...);
    }
  }

  /// Carries `seed` from the root, whose value is `y`, down to leaf `Target`. Compilers share what paths have in
  /// common.
  template <std::size_t Target, bool Guarded, class Number, class Y, class Seed>
  CONSTGRAD_INLINE static constexpr auto gradient(const Number* leaves, const Y& y, const Seed& seed) {
    constexpr std::size_t child = ((first<Child> <= Target ? 1 : 0) + ...) - 1;
    using Next = Rule<std::tuple_element_t<child, std::tuple<Children...>>>;
    const auto slope = detail::slope_of<Op, child>(y, Rule<Children>::value(leaves + first<Child>)...);
    return Next::template gradient<Target - first<child>, Guarded>(
        leaves + first<child>, Next::value(leaves + first<child>),
        detail::chain<(Guarded && !traits_of<Op>.chooses)>(seed, slope));
  }

 private:
  template <std::size_t Of>
  static constexpr bool closes_for() {
    using Pack = simd::Pack<double, 1>;
    if constexpr (detail::contains(varying, Of)) {
      return Closes<decltype(detail::slope_of<Op, Of>(Pack{}, Pack(Child)...))>;
    } else {
      return false;
    }
  }
};

}  // namespace detail

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
