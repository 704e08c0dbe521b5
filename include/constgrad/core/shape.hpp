// Shapes as types, and their algebra.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/mistakes.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// The sizes of a row-major tensor. `Shape<>` is a scalar.
template <std::size_t... Sizes>
struct Shape {
  static constexpr std::size_t rank = sizeof...(Sizes);
  static constexpr std::size_t size = (std::size_t{1} * ... * Sizes);
  static constexpr std::array<std::size_t, rank> sizes{Sizes...};

  /// The size of an axis; negative axes count from the end. An axis that is absent has size 1, as in broadcasting.
  static constexpr std::size_t extent(int axis) {
    const int position = axis < 0 ? axis + static_cast<int>(rank) : axis;
    return position < 0 ? 1 : product(static_cast<std::size_t>(position), static_cast<std::size_t>(position) + 1);
  }

  /// The product of the sizes of the axes in [first, last).
  static constexpr std::size_t product([[maybe_unused]] std::size_t first, [[maybe_unused]] std::size_t last = rank) {
    std::size_t result = 1;
    [[maybe_unused]] std::size_t position = 0;
    ((result *= (position + 1 > first && position < last ? Sizes : 1), ++position), ...);
    return result;
  }

  /// The product of the last `axes` sizes, or of all if there are fewer.
  static constexpr std::size_t tail(std::size_t axes) { return product(axes + 1 <= rank ? rank - axes : 0); }

  /// These sizes as the arguments of another template.
  template <template <std::size_t...> class Label>
  using as = Label<Sizes...>;
  template <template <class, std::size_t...> class Container, class T>
  using of = Container<T, Sizes...>;
};

template <class S>
inline constexpr bool is_shape = false;
template <std::size_t... Sizes>
inline constexpr bool is_shape<Shape<Sizes...>> = true;

template <class S>
concept AnyShape = is_shape<S>;

namespace detail {

template <class S, int Axis>
inline constexpr bool has_axis = Axis >= -static_cast<int>(S::rank) && Axis < static_cast<int>(S::rank);

template <class S, int Axis>
using AxisMistake = mistake::Axis<axis<Axis>, typename S::template as<shape>>;

/// A shape seen as [outer, extent, inner] around one axis.
template <class S, int Axis>
struct Around {
  static constexpr auto position = static_cast<std::size_t>(Axis < 0 ? Axis + static_cast<int>(S::rank) : Axis);
  static constexpr std::size_t outer = S::product(0, position);
  static constexpr std::size_t extent = S::extent(Axis);
  static constexpr std::size_t inner = S::product(position + 1);
};

template <class S, std::size_t First, std::size_t... Inserted, std::size_t... Before, std::size_t... After>
Shape<S::sizes[Before]..., Inserted..., S::sizes[First + After]...> splice(Shape<Inserted...>,
                                                                           std::index_sequence<Before...>,
                                                                           std::index_sequence<After...>);

/// `S` with its axes [First, Last) replaced by `Inserted`.
template <class S, std::size_t First, std::size_t Last, std::size_t... Inserted>
using Spliced = decltype(splice<S, Last>(Shape<Inserted...>{}, std::make_index_sequence<First>{},
                                         std::make_index_sequence<S::rank - Last>{}));

/// `S` with one axis replaced by `Inserted`, which may be nothing.
template <class S, int Axis, std::size_t... Inserted>
using Replaced = Spliced<S, Around<S, Axis>::position, Around<S, Axis>::position + 1, Inserted...>;

template <class S, std::size_t... Sizes>
using Appended = Spliced<S, S::rank, S::rank, Sizes...>;

/// A shape with sizes of 1 after it.
template <std::size_t Rank, std::size_t... Sizes>
constexpr auto with_rank(Shape<Sizes...> /*shape*/) {
  if constexpr (sizeof...(Sizes) < Rank) {
    return with_rank<Rank>(Shape<Sizes..., 1>{});
  } else {
    return Shape<Sizes...>{};
  }
}

template <class A, class B, std::size_t... Position>
constexpr auto broadcast_pair(std::index_sequence<Position...> /*positions*/) {
  constexpr int rank = sizeof...(Position);
  using Left = Shape<A::extent(static_cast<int>(Position) - rank)...>;
  using Right = Shape<B::extent(static_cast<int>(Position) - rank)...>;
  if constexpr (((Left::sizes[Position] == Right::sizes[Position] || Left::sizes[Position] == 1 ||
                  Right::sizes[Position] == 1) &&
                 ...)) {
    return Shape<(Left::sizes[Position] == 1 ? Right::sizes[Position] : Left::sizes[Position])...>{};
  } else {
    return mistake::Broadcast<typename A::template as<left>, typename B::template as<right>>{};
  }
}

/// NumPy's broadcast of the shapes, or the mistake.
template <class A>
constexpr A broadcast(A first) {
  return first;
}
template <class A, class B, class... Rest>
constexpr auto broadcast(A first, B /*second*/, Rest... rest) {
  if constexpr (!is_shape<A>) {
    return first;
  } else if constexpr (std::is_same_v<A, B> || B::rank == 0) {
    return detail::broadcast(first, rest...);
  } else {
    return detail::broadcast(broadcast_pair<A, B>(std::make_index_sequence<(A::rank > B::rank ? A::rank : B::rank)>{}),
                             rest...);
  }
}

/// Where element `index` of `To` comes from in `From`, which broadcasts to it.
template <class From, class To, int Axis = -1>
CONSTGRAD_INLINE constexpr std::size_t broadcast_source([[maybe_unused]] std::size_t index) {
  if constexpr (From::size == To::size && Axis == -1) {
    return index;
  } else if constexpr (!has_axis<From, Axis>) {
    return 0;
  } else {
    constexpr std::size_t extent = From::extent(Axis);
    return (index / Around<To, Axis>::inner % extent * Around<From, Axis>::inner) +
           broadcast_source<From, To, Axis - 1>(index);
  }
}

template <class From, class To, std::size_t... Position>
Shape<(From::extent(static_cast<int>(Position) - static_cast<int>(To::rank)) == 1 ? To::sizes[Position] : 1)...>
    repeats_of(std::index_sequence<Position...>);

/// The axes of `To` along which `From` is repeated, with size 1 for the others.
template <class From, class To>
using Repeats = decltype(detail::repeats_of<From, To>(std::make_index_sequence<To::rank>{}));

/// The row-major position of an element.
template <std::size_t... Sizes, class... Indices>
constexpr std::size_t flat_index(Shape<Sizes...> /*shape*/, [[maybe_unused]] Indices... indices) {
  std::size_t position = 0;
  if constexpr (sizeof...(Sizes) == sizeof...(Indices)) {
    ((position = position * Sizes + static_cast<std::size_t>(indices)), ...);
  } else {
    mistake::IndexCount<expected<sizeof...(Sizes)>, given<sizeof...(Indices)>>::report();
  }
  return position;
}

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
