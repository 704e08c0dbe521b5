// The kernel of a tree, and the constant that stands for it on a tape.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/fused_kernel.hpp"
#include "constgrad/expr/operation.hpp"
#include "constgrad/expr/tensor_kernel.hpp"
#include "constgrad/expr/tree.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class Op, class... Children>
auto kernel_for(Node<Op, Children...> tree)
    -> std::conditional_t<Elementwise<Op>, FusedKernel<decltype(tree)>, TensorKernel<decltype(tree)>>;

template <class Tree>
using Kernel = decltype(detail::kernel_for(Tree{}));

/// What the passes over a tape know about a kernel.
struct KernelInfo {
  std::size_t operands;
  std::size_t result_size;
  std::size_t saved_size;
  std::size_t multiply_adds;
  OperandSet differentiable;
  OperandSet read_operands;  // By the backward kernel.
  bool reads_result;
  bool scratches;
  bool chooses;       // It leaves out some elements of its operands.
  bool passes_zeros;  // It is elementwise, or only moves and adds, so it can pass a zero gradient on as zero.
};

template <class Tree>
inline constexpr KernelInfo kernel_info{Tree::leaf_count,
                                        Tree::Shape::size,
                                        Kernel<Tree>::saved_size,
                                        Kernel<Tree>::multiply_adds,
                                        Real<Plain<typename Tree::value_type>> ? Kernel<Tree>::differentiable : 0,
                                        Kernel<Tree>::read_operands,
                                        Kernel<Tree>::reads_result,
                                        Kernel<Tree>::scratches,
                                        Kernel<Tree>::chooses,
                                        Kernel<Tree>::passes_zeros};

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
