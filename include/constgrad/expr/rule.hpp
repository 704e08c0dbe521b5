// The value of an elementwise tree and its gradients, on one pack for each leaf.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/operation.hpp"
#include "constgrad/expr/tree.hpp"

namespace constgrad::detail {

/// The chain rule.
template <class Pack, class Slope>
CONSTGRAD_INLINE constexpr Pack chain(Pack seed, Slope slope) {
  if constexpr (std::is_same_v<Slope, typename Pack::Mask>) {
    return select(slope, seed, 0);
  } else if constexpr (std::is_same_v<Slope, Gated<Pack>>) {
    return select(slope.open, seed * slope.factor, 0);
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

  template <class Pack>
  CONSTGRAD_INLINE static constexpr Pack value(const Pack* leaves) {
    return *leaves;
  }
  template <std::size_t Target, class Pack>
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

  static constexpr OperandSet differentiable =
      traits_of<Op>.differentiable ? ((Rule<Children>::differentiable << first<Child>) | ...) : 0;
  static constexpr bool reads_leaves =
      differentiable != 0 && (traits_of<Op>.reads_operands || ((Rule<Children>::reads_leaves || Rule<Children>::reads_result) || ...));
  static constexpr bool reads_result = differentiable != 0 && traits_of<Op>.reads_result;

  template <class Pack>
  CONSTGRAD_INLINE static constexpr Pack value(const Pack* leaves) {
    return Op::value(Rule<Children>::value(leaves + first<Child>)...);
  }

  /// Carries `seed` from the root, whose value is `y`, down to leaf `Target`. Compilers share what paths have in common.
  template <std::size_t Target, class Pack>
  CONSTGRAD_INLINE static constexpr Pack gradient(const Pack* leaves, Pack y, Pack seed) {
    constexpr std::size_t child = ((first<Child> <= Target ? 1 : 0) + ...) - 1;
    const Pack x[]{Rule<Children>::value(leaves + first<Child>)...};
    if constexpr (sizeof...(Children) == 1) {
      seed = chain(seed, Op::slope(x[0], y));
    } else {
      seed = chain(seed, Op::slope(Wrt<child>{}, x[Child]..., y));
    }
    using Next = Rule<std::tuple_element_t<child, std::tuple<Children...>>>;
    return Next::template gradient<Target - first<child>>(leaves + first<child>, x[child], seed);
  }
};

}  // namespace constgrad::detail
