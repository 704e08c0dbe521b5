// Expression trees. They are types only: an `Expr` holds the operands, and kernels are generated from the type.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "constgrad/core/shape.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/expr/operation.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

template <class... Types>
struct List {
  template <class... More>
  List<Types..., More...> operator+(List<More...> /*more*/) const;
};

/// An element type that marks a question about a function, such as "would this compile?". Mistakes that involve it
/// are not reported. It passes through every operation, and carries along whatever its maker puts in `Asker`.
template <class T, class Asker = void>
struct Probe {};

template <class T>
struct Unprobed {
  using type = T;

  template <class U>
  using Rewrapped = U;
};
template <class T, class O>
struct Unprobed<Probe<T, O>> {
  using type = T;

  template <class U>
  using Rewrapped = Probe<U, O>;
};
template <class T>
using WithoutProbe = typename Unprobed<T>::type;

template <class A, class B>
inline constexpr bool holds_all =
    std::numeric_limits<A>::digits >= std::numeric_limits<B>::digits && (std::is_signed_v<A> || !std::is_signed_v<B>);

/// The type that two share, when the second is not real.
template <class A, class B>
struct Wider {
  using type = A;
};
template <std::integral A, std::integral B>
struct Wider<A, B> {
  using type = std::conditional_t<holds_all<A, B>, A, std::conditional_t<holds_all<B, A>, B, std::int64_t>>;
};

/// The first real type wins over integers, a wider integer over a narrower, and any type over void. A probe stays one.
template <class... Types>
struct Common {
  using type = void;
};
template <class T, class... Rest>
struct Common<T, Rest...> {
  using Other = typename Common<Rest...>::type;
  using Chosen = std::conditional_t<std::is_void_v<T> || (!Real<WithoutProbe<T>> && Real<WithoutProbe<Other>>),
                                    WithoutProbe<Other>, typename Wider<WithoutProbe<T>, WithoutProbe<Other>>::type>;
  using type =
      typename Unprobed<std::conditional_t<std::is_same_v<WithoutProbe<T>, T>, Other, T>>::template Rewrapped<Chosen>;
};
template <class... Types>
using CommonElement = typename Common<Types...>::type;

template <class... Types>
inline constexpr bool mixes_precision =
    (std::is_same_v<WithoutProbe<Types>, float> || ...) && (std::is_same_v<WithoutProbe<Types>, double> || ...);

/// An operation may name its result's element type. An integer type only widens a narrower one.
template <class Op, class Operands>
struct ResultElement {
  using type = Operands;
};
template <class Op, class Operands>
  requires(Real<typename Op::value_type> || sizeof(typename Op::value_type) > sizeof(WithoutProbe<Operands>))
struct ResultElement<Op, Operands> {
  using type = CommonElement<typename Op::value_type, Operands>;
};

}  // namespace detail

/// A tree larger than this is cut, so that types, and the work repeated for a reused tree, stay small.
inline constexpr std::size_t max_tree_nodes = 16;

/// An argument, a parameter, a literal or an earlier result.
template <class T, std::size_t... Sizes>
struct Leaf {
  using value_type = T;
  using Shape = constgrad::Shape<Sizes...>;
  using Leaves = detail::List<Leaf>;
  static constexpr std::size_t leaf_count = 1;
  static constexpr std::size_t node_count = 1;
  /// True if the tree has a slot of its own, and so enters a larger tree as a leaf.
  static constexpr bool cut = true;
};

template <class Op, class... Children>
struct Node {
  using Root = Op;
  using value_type = typename detail::ResultElement<Op, detail::CommonElement<typename Children::value_type...>>::type;
  using Shape = decltype(detail::result_shape<Op, typename Children::Shape...>());
  using Leaves = decltype((typename Children::Leaves{} + ...));
  static constexpr std::size_t leaf_count = (Children::leaf_count + ...);
  static constexpr std::size_t node_count = (1 + ... + Children::node_count);
  static constexpr bool cut = !detail::traits_of<Op>.cheap || node_count > max_tree_nodes;
};

namespace detail {

/// The leaf that stands for a tree's result.
template <class Tree>
using LeafOf = typename Tree::Shape::template of<Leaf, typename Tree::value_type>;

/// The position of the first leaf of child `Of`, among the leaves of all children.
template <std::size_t Of, class... Children>
constexpr std::size_t first_leaf() {
  constexpr std::size_t counts[]{Children::leaf_count...};
  std::size_t first = 0;
  for (std::size_t child = 0; child != Of; ++child) first += counts[child];
  return first;
}

/// A tree in which each leaf is replaced by `Change::at<leaf, its position>`.
template <class Tree, class Change, std::size_t First = 0, class = void>
struct WithLeaves {
  using type = typename Change::template at<Tree, First>;
};

template <class Op, class... Children, class Change, std::size_t First>
struct WithLeaves<Node<Op, Children...>, Change, First>
    : WithLeaves<Node<Op, Children...>, Change, First, std::index_sequence_for<Children...>> {};

template <class Op, class... Children, class Change, std::size_t First, std::size_t... Child>
struct WithLeaves<Node<Op, Children...>, Change, First, std::index_sequence<Child...>> {
  using type = Node<Op, typename WithLeaves<Children, Change, First + first_leaf<Child, Children...>()>::type...>;
};

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
