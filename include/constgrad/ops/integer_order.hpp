// The exact order of integers. Kernels compute in real numbers, which cannot tell large integers apart.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <type_traits>
#include <utility>

#include "constgrad/core/input_error.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

template <std::integral Integer>
using Widest = std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>;

/// A number or a tensor's element, where the tensor is broadcast to the shape `To`.
template <class To, class X>
CONSTGRAD_INLINE constexpr auto element_of(const X& x, [[maybe_unused]] std::size_t position) {
  if constexpr (Data<X>) {
    return x.data()[broadcast_source<ShapeOf<X>, To>(position)];
  } else {
    return x;
  }
}

/// 0 if a < b, 1 if they are equal, and 2 if a > b. A real operand is an integer that a step has stored, and may have
/// been rounded. Rounding keeps the order, so only two large numbers that seem equal are in doubt.
template <class A, class B>
CONSTGRAD_INLINE constexpr int order(A a, B b) {
  if constexpr (std::integral<A> && std::integral<B>) {
    return int{std::cmp_greater_equal(Widest<A>{a}, Widest<B>{b})} + int{std::cmp_greater(Widest<A>{a}, Widest<B>{b})};
  } else {
    using T = CommonElement<A, B>;
    constexpr auto exact = static_cast<T>(std::uint64_t{1} << std::numeric_limits<T>::digits);
    const auto x = static_cast<T>(a);
    const auto y = static_cast<T>(b);
    if (x == y && (x >= exact || x <= -exact))
      reject_input(
          "constgrad: integers too large for the function's real type were moved or chosen, and then compared. Compare "
          "the arguments first");
    return int{x >= y} + int{x > y};
  }
}

/// `order` on packs, which is right if one side is small enough not to be rounded.
struct RoundedOrder {
  static constexpr std::string_view name = "order";
  static constexpr OpTraits traits{.differentiable = false, .accepts_integers = true};
  static constexpr auto value(auto a, auto b) { return select(a < b, 0, select(a == b, 1, 2)); }
};

/// Whether a `float` tells each of these integers from all others.
template <class X>
CONSTGRAD_INLINE constexpr bool are_small(X x) {
  const auto size = [&](auto lanes, std::size_t i) { return magnitude(lanes.load(x.data() + i)); };
  return kernels::reduce<float, X::size()>(size, kernels::Larger{}) < 0x1p24F;
}

/// A constant of a graph is a real number. So a large integer goes in as three digits that a `float` holds exactly.
template <std::integral Integer>
struct AsDigits {
  static constexpr unsigned bits = 22;

  template <class S>
  using Shape = Replaced<S, -1>;

  template <class X>
  static constexpr auto operand(const X& x) {
    typename Appended<ShapeOf<X>, 3>::template of<Tensor, int> digits;
    for (std::size_t i = 0; i < digits.size(); ++i) {
      const auto whole = static_cast<std::uint64_t>(Widest<Integer>{detail::element_of<ShapeOf<X>>(x, i / 3)});
      digits[i] = static_cast<int>((whole >> (i % 3 * bits)) % (1U << bits));
    }
    return digits;
  }

  template <class To, class X>
  CONSTGRAD_INLINE static constexpr Widest<Integer> read(X digits, std::size_t position) {
    const auto* const own = &digits[3 * broadcast_source<Shape<ShapeOf<X>>, To>(position)];
    std::uint64_t whole = 0;
    for (std::size_t i = 0; i < 3; ++i) whole |= std::uint64_t{static_cast<std::uint32_t>(own[i])} << (i * bits);
    return static_cast<Widest<Integer>>(whole);
  }
};

/// An operand that kernels read where it lies.
struct AsGiven {
  template <class S>
  using Shape = S;

  static constexpr const auto& operand(const auto& x) { return x; }

  template <class To>
  CONSTGRAD_INLINE static constexpr auto read(auto x, std::size_t position) {
    return detail::element_of<To>(x, position);
  }
};

}  // namespace detail

namespace op {

/// The `detail::order` of each pair of elements. `Left` and `Right` say how the operands are written.
template <class Left, class Right>
struct Order {
  static constexpr std::string_view name = "order";
  static constexpr OpTraits traits{.differentiable = false, .accepts_integers = true};

  template <class A, class B>
  static constexpr auto shape(A /*a*/, B /*b*/) {
    return detail::broadcast(typename Left::template Shape<A>{}, typename Right::template Shape<B>{});
  }

  template <class A, class B>
  static constexpr Axes axes(A /*a*/, B /*b*/) {
    return Axes::broadcast(typename Left::template Shape<A>{}, typename Right::template Shape<B>{});
  }

  template <class Y, class A, class B>
  static constexpr void forward(Y y, A a, B b) {
    using T = typename Y::value_type;
    if constexpr (Real<T> && std::is_same_v<Left, detail::AsGiven> && std::is_same_v<Right, detail::AsGiven>) {
      using Rounded =
          Node<detail::RoundedOrder, typename A::Shape::template of<Leaf, T>, typename B::Shape::template of<Leaf, T>>;
      if (A::size() <= B::size() ? detail::are_small(a) : detail::are_small(b))
        return detail::Kernel<Rounded>::forward(y.data(), detail::Room<T>{}, a.data(), b.data());
    }
    for (std::size_t i = 0; i < Y::size(); ++i)
      y[i] = static_cast<typename Y::value_type>(
          detail::order(Left::template read<ShapeOf<Y>>(a, i), Right::template read<ShapeOf<Y>>(b, i)));
  }
};

/// [..., Length], [..., Count] -> [..., Length]: where each id first stands among the others, or `Count` if nowhere.
/// That gives equal ids equal small numbers.
struct FirstMatch {
  using value_type = int;
  static constexpr std::string_view name = "first_match";
  static constexpr OpTraits traits{.differentiable = false, .accepts_integers = true};

  static constexpr auto shape(auto ids, auto /*others*/) { return ids; }

  template <class Ids>
  static constexpr Axes axes(Ids /*ids*/, auto /*others*/) {
    return Axes::leading(Ids::rank - 1, operands(0, 1));
  }

  template <class Y, class Others>
  static constexpr void forward(Y y, auto ids, Others others) {
    constexpr std::size_t length = Y::Shape::extent(-1);
    constexpr std::size_t count = Others::Shape::extent(-1);
    std::size_t found = 0;
    for (std::size_t i = 0; i < Y::size(); ++i) {
      if (i % length == 0 || detail::order(ids[i], ids[i - 1]) != 1) {
        found = 0;
        while (found < count && detail::order(ids[i], others[(i / length * count) + found]) != 1) ++found;
      }
      y[i] = static_cast<typename Y::value_type>(found);
    }
  }
};

}  // namespace op
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
