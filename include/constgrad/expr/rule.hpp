// The value of an elementwise tree and its gradients, on one pack for each leaf.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/operand.hpp"
#include "constgrad/expr/operation.hpp"
#include "constgrad/expr/tree.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class Op, std::size_t Operand, class Y, class... X>
CONSTGRAD_INLINE constexpr auto slope_of(Y y, X... x) {
  if constexpr (sizeof...(X) == 1) {
    return Op::slope(x..., y);
  } else {
    return Op::slope(Wrt<Operand>{}, x..., y);
  }
}

/// The chain rule.
template <class Seed, class Slope>
CONSTGRAD_INLINE constexpr auto chain(Seed seed, Slope slope) {
  if constexpr (requires { slope.raw, simd::any(slope); }) {
    return constgrad::select(slope, seed, 0);
  } else if constexpr (requires { slope.open; }) {
    return constgrad::select(slope.open, seed * slope.factor, 0);
  } else {
    return seed * slope;
  }
}

/// A leaf.
template <class Tree, class Children = void>
struct Rule {
  static constexpr OperandSet differentiable = 1;
  static constexpr bool reads_leaves = false;
  static constexpr bool reads_result = false;
  static constexpr bool chooses = false;

  template <class Pack>
  CONSTGRAD_INLINE static constexpr Pack value(const Pack* leaves) {
    return *leaves;
  }
  template <std::size_t Target, bool Guarded, class Pack>
  CONSTGRAD_INLINE static constexpr Pack gradient(const Pack* /*leaves*/, Pack /*y*/, Pack seed) {
    return seed;
  }
};

template <class Op, class... Children>
struct Rule<Node<Op, Children...>> : Rule<Node<Op, Children...>, std::index_sequence_for<Children...>> {};

template <class Op, class... Children, std::size_t... Child>
struct Rule<Node<Op, Children...>, std::index_sequence<Child...>> {
  /// The position of a child's first leaf.
  template <std::size_t Of>
  static constexpr std::size_t first = ((Child < Of ? Children::leaf_count : 0) + ...);

  template <std::size_t Target>
  static constexpr std::size_t child_with = ((first<Child> <= Target ? 1 : 0) + ...) - 1;

  static constexpr OperandSet differentiable =
      traits_of<Op>.differentiable
          ? ((detail::contains(traits_of<Op>.fixed_operands, Child) ? 0
                                                                    : Rule<Children>::differentiable << first<Child>) |
             ...)
          : 0;
  static constexpr bool reads_leaves =
      differentiable != 0 &&
      (traits_of<Op>.reads_operands || ((Rule<Children>::reads_leaves || Rule<Children>::reads_result) || ...));
  static constexpr bool reads_result = differentiable != 0 && traits_of<Op>.reads_result;
  static constexpr bool chooses = traits_of<Op>.chooses || (Rule<Children>::chooses || ...);

  template <class Pack>
  CONSTGRAD_INLINE static constexpr Pack value(const Pack* leaves) {
    return Op::value(Rule<Children>::value(leaves + first<Child>)...);
  }

  /// Carries `seed` from the root, whose value is `y`, down to leaf `Target`. Compilers share what paths have in
  /// common. If `Guarded`, a seed of zero gives zero even where a slope is not finite.
  template <std::size_t Target, bool Guarded, class Pack>
  CONSTGRAD_INLINE static constexpr Pack gradient(const Pack* leaves, Pack y, Pack seed) {
    constexpr std::size_t child = child_with<Target>;
    const Pack x[]{Rule<Children>::value(leaves + first<Child>)...};
    const auto slope = slope_of<Op, child>(y, x[Child]...);
    if constexpr (Guarded && !std::is_arithmetic_v<decltype(slope)> && !traits_of<Op>.chooses) {
      seed = select(seed == 0, 0, detail::chain(seed, slope));
    } else {
      seed = detail::chain(seed, slope);
    }
    using Next = Rule<std::tuple_element_t<child, std::tuple<Children...>>>;
    return Next::template gradient<Target - first<child>, Guarded>(leaves + first<child>, x[child], seed);
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
