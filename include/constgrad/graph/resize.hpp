// The axis rule of a tree, and the same tree on another number of rows.
#pragma once

#include <cstddef>

#include "constgrad/expr/axes.hpp"
#include "constgrad/expr/kernel.hpp"
#include "constgrad/expr/window.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class Op, class... Children, class... Leaves>
constexpr Axes find_axes(Node<Op, Children...> /*tree*/, List<Leaves...> /*leaves*/) {
  if constexpr (Elementwise<Op>) {
    return Axes::broadcast(typename Leaves::Shape{}...);
  } else if constexpr (requires { Op::axes(typename Leaves::Shape{}...); }) {
    return Op::axes(typename Leaves::Shape{}...);
  } else {
    return {};
  }
}

template <class Tree>
inline constexpr Axes axes_of = detail::find_axes(Tree{}, typename Tree::Leaves{});

/// Whether it is known what a tree does to every axis. An operation with others inside answers for those.
template <class Op, class... Children>
constexpr bool states_axes(Node<Op, Children...> /*tree*/) {
  if constexpr (requires { Op::states_axes(); }) return Op::states_axes();
  return Elementwise<Op> || requires { Op::axes(typename Children::Shape{}...); };
}

/// A change in the number of rows along one link of a tree's axis rule. The axis may hold more than the rows, as that
/// of a flattened batch does: it is [any, rows, `within`].
struct TileCut {
  std::size_t link;
  std::size_t from;
  std::size_t to;
  std::size_t within;
};

template <class S, int Axis, TileCut Cut>
constexpr auto cut_shape() {
  if constexpr (Axis == no_axis) {
    return S{};
  } else {
    return Replaced<S, Axis, S::extent(Axis) / Cut.from * Cut.to>{};
  }
}

template <class S, int Axis, TileCut Cut>
using CutShape = decltype(detail::cut_shape<S, Axis, Cut>());

template <class Tree, TileCut Cut>
struct CutLeaves {
  template <class L, std::size_t K>
  using at = typename CutShape<typename L::Shape, axes_of<Tree>[Cut.link].of(K),
                               Cut>::template of<Leaf, typename L::value_type>;
};

/// An operation whose type holds a size, or that must know where its rows are, names its form in a tile as
/// `InTile<cut, split of its result>`.
template <class Tree, TileCut Cut, class Op, class... Leaves>
constexpr auto resized(Node<Op, Leaves...> /*tree*/) {
  constexpr int axis = axes_of<Tree>[Cut.link].result;
  constexpr RowSplit split{Cut.to, Cut.within * Tree::Shape::product(static_cast<std::size_t>(axis) + 1)};
  if constexpr (requires { typename Op::template InTile<Cut, split>; }) {
    return typename WithLeaves<Node<typename Op::template InTile<Cut, split>, Leaves...>, CutLeaves<Tree, Cut>>::type{};
  } else {
    return typename WithLeaves<Tree, CutLeaves<Tree, Cut>>::type{};
  }
}

template <class Tree, TileCut Cut>
using Resized = decltype(detail::resized<Tree, Cut>(Tree{}));

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
