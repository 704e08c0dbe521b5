// Nested braces as a tensor's elements, with the length of every list checked.
#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <type_traits>

#include "constgrad/core/input_error.hpp"
#include "constgrad/core/mistakes.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A number that may be written where a `T` is meant: no fraction goes into an integer tensor.
template <class Written, class T>
concept LiteralFor = std::is_arithmetic_v<Written> && (std::floating_point<T> || std::integral<Written>);

/// A written number as an element. An integer must fit its type.
template <class T, class Written>
constexpr T as_element(Written number) {
  const auto element = static_cast<T>(number);
  if constexpr (std::integral<T> && !std::same_as<T, Written>) {
    if (static_cast<Written>(element) != number || (element > T{0}) != (number > Written{0}))
      detail::reject_input("constgrad: a number in a tensor literal does not fit the tensor's integer type");
  }
  return element;
}

template <std::size_t Expected, std::size_t... Given>
constexpr auto require_lengths() {
  constexpr std::size_t wrong = [] {
    std::size_t length = Expected;
    ((length = length == Expected ? Given : length), ...);
    return length;
  }();
  return require<wrong == Expected, mistake::LiteralLength<expected<Expected>, given<wrong>>>();
}

/// One braced list of shape `Sizes...`.
template <class T, std::size_t... Sizes>
struct Literal;

template <class T>
struct Literal<T> {
  T element;
  constexpr Literal(LiteralFor<T> auto number) : element(detail::as_element<T>(number)) {}
  constexpr void copy_to(T*& next) const { *next++ = element; }
};

template <class T, std::size_t Length>
struct Literal<T, Length> {
  T elements[Length]{};
  constexpr Literal(LiteralFor<T> auto... numbers) {
    if constexpr (decltype(require_lengths<Length, sizeof...(numbers)>())::value) {
      T* next = elements;
      ((*next++ = detail::as_element<T>(numbers)), ...);
    }
  }
  constexpr void copy_to(T*& next) const {
    for (const T element : elements) *next++ = element;
  }
};

template <class T, std::size_t Rows, std::size_t Columns, std::size_t... Rest>
struct Literal<T, Rows, Columns, Rest...> {
  T elements[((Rows * Columns) * ... * Rest)]{};
  template <std::size_t... Lengths>
  constexpr Literal(const Literal<T, Rest...> (&... rows)[Lengths]) {
    if constexpr (decltype(require_lengths<Rows, sizeof...(Lengths)>())::value) {
      if constexpr (decltype(require_lengths<Columns, Lengths...>())::value) {
        T* next = elements;
        for (const auto* row : {rows...}) {
          for (std::size_t column = 0; column < Columns; ++column) row[column].copy_to(next);
        }
      }
    }
  }
  constexpr void copy_to(T*& next) const {
    for (const T element : elements) *next++ = element;
  }
};

/// An item of the outermost list.
template <class T, std::size_t... Sizes>
struct Item {
  using type = Literal<T>;
};
template <class T, std::size_t First, std::size_t... Rest>
struct Item<T, First, Rest...> {
  using type = Literal<T, Rest...>;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
