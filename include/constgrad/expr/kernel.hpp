// The kernel of a tree, and the constant that stands for it on a tape.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/fused_kernel.hpp"
#include "constgrad/expr/layer_kernel.hpp"
#include "constgrad/expr/operation.hpp"
#include "constgrad/expr/tensor_kernel.hpp"
#include "constgrad/expr/tree.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class Tree>
constexpr auto kernel_for() {
  if constexpr (!Elementwise<typename Tree::Root>) {
    return TensorKernel<Tree>{};
  } else if constexpr (Layered<Tree>::found) {
    return decltype(detail::layer_kernel<Layered<Tree>>(typename Layered<Tree>::Product{})){};
  } else {
    return FusedKernel<Tree>{};
  }
}

template <class Tree>
using Kernel = decltype(detail::kernel_for<Tree>());

/// A shape and an element type. A step reads each operand under one of its own, so a reshape needs no step.
struct ValueType {
  const std::size_t* sizes;
  std::size_t rank;
  std::size_t size;
  bool is_real;

  /// The elements in one position of an axis.
  [[nodiscard]] constexpr std::size_t inner(std::size_t axis) const {
    std::size_t product = 1;
    for (++axis; axis < rank; ++axis) product *= sizes[axis];
    return product;
  }

  constexpr bool operator==(const ValueType& other) const {
    bool equal = rank == other.rank && is_real == other.is_real;
    for (std::size_t axis = 0; equal && axis < rank; ++axis) equal = sizes[axis] == other.sizes[axis];
    return equal;
  }
};

template <class Result, class... Leaves>
inline constexpr ValueType value_types[]{{Leaves::Shape::sizes.data(), Leaves::Shape::rank, Leaves::Shape::size,
                                          Real<WithoutProbe<typename Leaves::value_type>>}...,
                                         {Result::Shape::sizes.data(), Result::Shape::rank, Result::Shape::size,
                                          Real<WithoutProbe<typename Result::value_type>>}};

template <class Result, class... Leaves>
constexpr const ValueType* types_in(List<Leaves...> /*leaves*/) {
  return value_types<Result, Leaves...>;
}

/// What the passes over a graph know about a kernel.
struct KernelInfo {
  KernelKind kind;
  std::size_t operands;
  const ValueType* types;  // Of the operands, and then of the result.
  std::size_t saved_size;
  std::size_t multiply_adds;
  OperandSet differentiable;
  OperandSet product_operands;  // Of a layer. Backward writes their gradients after the others.
  Reads (*reads)(OperandSet wanted);
  bool scratches;
  bool chooses;       // It leaves out some elements of its operands.
  bool passes_zeros;  // It is elementwise, or only moves and adds, so it can pass a zero gradient on as zero.

  [[nodiscard]] constexpr const ValueType& result() const { return types[operands]; }
};

template <class Tree, class K = Kernel<Tree>>
inline constexpr KernelInfo kernel_info{K::kind,
                                        Tree::leaf_count,
                                        detail::types_in<LeafOf<Tree>>(typename Tree::Leaves{}),
                                        K::saved_size,
                                        K::multiply_adds,
                                        Real<WithoutProbe<typename Tree::value_type>> ? K::differentiable : 0,
                                        K::product_operands,
                                        &K::reads,
                                        K::scratches,
                                        K::chooses,
                                        K::passes_zeros};

// A tape holds values, not types. So a tree goes in as the address of its info, and comes back as the return type of
// a friend function that `Enrolled` defines. Each address has one tree, so the order of instantiation never matters.
CONSTGRAD_GCC_IGNORE_BEGIN("-Wnon-template-friend")
template <const KernelInfo* Info>
struct TreeKey {
  friend constexpr auto tree_of(TreeKey /*key*/);
};
CONSTGRAD_GCC_IGNORE_END

template <class Tree>
struct Enrolled {
  static constexpr const KernelInfo* info = &kernel_info<Tree>;
  friend constexpr auto tree_of(TreeKey<&kernel_info<Tree>> /*key*/) { return Tree{}; }
};

/// Ends the search for this name before it reaches a variable or class of the user's.
void tree_of();

template <const KernelInfo* Info>
using TreeOf = decltype(tree_of(TreeKey<Info>{}));

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
