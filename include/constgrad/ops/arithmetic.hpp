// + - * / and negation.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/expr/apply.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

/// The traits of a cheap operation whose slopes are constants.
inline constexpr OpTraits linear{.cheap = true, .reads_operands = false, .reads_result = false};

struct Add {
  static constexpr std::string_view name = "+";
  static constexpr OpTraits traits = linear;
  static constexpr auto value(auto a, auto b) { return a + b; }
  static constexpr auto slope(auto /*either*/, auto /*a*/, auto /*b*/, auto /*y*/) { return 1; }
};

struct Subtract {
  static constexpr std::string_view name = "-";
  static constexpr OpTraits traits = linear;
  static constexpr auto value(auto a, auto b) { return a - b; }
  static constexpr auto slope(Wrt<0>, auto /*a*/, auto /*b*/, auto /*y*/) { return 1; }
  static constexpr auto slope(Wrt<1>, auto /*a*/, auto /*b*/, auto /*y*/) { return -1; }
};

struct Multiply {
  static constexpr std::string_view name = "*";
  static constexpr OpTraits traits{.cheap = true, .reads_result = false, .factors = operands(0, 1)};
  static constexpr auto value(auto a, auto b) { return a * b; }
  static constexpr auto slope(Wrt<0>, auto /*a*/, auto b, auto /*y*/) { return b; }
  static constexpr auto slope(Wrt<1>, auto a, auto /*b*/, auto /*y*/) { return a; }
};

struct Divide {
  static constexpr std::string_view name = "/";
  static constexpr OpTraits traits{.factors = operands(0)};
  static constexpr auto value(auto a, auto b) { return a / b; }
  static constexpr auto slope(Wrt<0>, auto /*a*/, auto b, auto /*y*/) { return 1 / b; }
  static constexpr auto slope(Wrt<1>, auto /*a*/, auto b, auto y) { return -y / b; }
};

struct Negate {
  static constexpr std::string_view name = "-";
  static constexpr OpTraits traits = linear;
  static constexpr auto value(auto x) { return -x; }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return -1; }
};

struct Square {
  static constexpr std::string_view name = "square";
  static constexpr OpTraits traits{.cheap = true, .reads_result = false};
  static constexpr auto value(auto x) { return x * x; }
  static constexpr auto slope(auto x, auto /*y*/) { return x + x; }
};

struct StopGradient {
  static constexpr std::string_view name = "stop_gradient";
  static constexpr OpTraits traits{.cheap = true, .differentiable = false};
  static constexpr auto value(auto x) { return x; }
};

template <Real T>
struct Cast {
  using value_type = T;
  static constexpr std::string_view name = "cast";
  static constexpr OpTraits traits{.cheap = true, .differentiable = false, .accepts_integers = true};
  static constexpr auto value(auto x) { return x; }
};

}  // namespace op

/// The operands of an operator: numbers and packs keep their own.
template <class A, class B>
concept OperandPair = Operand<A> && Operand<B> && (TensorLike<A> || TensorLike<B>);

template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator+(const A& a, const B& b) {
  return constgrad::apply<op::Add>(a, b);
}
template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator-(const A& a, const B& b) {
  return constgrad::apply<op::Subtract>(a, b);
}
template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator*(const A& a, const B& b) {
  return constgrad::apply<op::Multiply>(a, b);
}
template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator/(const A& a, const B& b) {
  return constgrad::apply<op::Divide>(a, b);
}
constexpr auto operator-(const TensorLike auto& x) { return constgrad::apply<op::Negate>(x); }

namespace detail {

/// Assigns, and returns the variable. A part is a temporary, so for one it returns nothing.
template <class X, class Result>
constexpr decltype(auto) updated(X&& x, const Result& result) {
  static_cast<X&&>(x) = result;
  if constexpr (std::is_lvalue_reference_v<X>) return (x);
}

}  // namespace detail

template <class X>
  requires TensorLike<std::remove_cvref_t<X>>
constexpr decltype(auto) operator+=(X&& x, const Operand auto& other) {
  return detail::updated(static_cast<X&&>(x), x + other);
}
template <class X>
  requires TensorLike<std::remove_cvref_t<X>>
constexpr decltype(auto) operator-=(X&& x, const Operand auto& other) {
  return detail::updated(static_cast<X&&>(x), x - other);
}
template <class X>
  requires TensorLike<std::remove_cvref_t<X>>
constexpr decltype(auto) operator*=(X&& x, const Operand auto& other) {
  return detail::updated(static_cast<X&&>(x), x * other);
}
template <class X>
  requires TensorLike<std::remove_cvref_t<X>>
constexpr decltype(auto) operator/=(X&& x, const Operand auto& other) {
  return detail::updated(static_cast<X&&>(x), x / other);
}

constexpr auto square(const Operand auto& x) { return constgrad::apply<op::Square>(x); }

/// `x`, with no gradient flowing back through it.
constexpr auto stop_gradient(const Operand auto& x) { return constgrad::apply<op::StopGradient>(x); }

/// Integers as real numbers.
template <Real T, TensorLike X>
constexpr auto cast(const X& x) {
  using From = detail::ElementOf<X>;
  if constexpr (detail::mixes_precision<T, From>) {
    return reject<mistake::MixedPrecision<expected_type<T>, given_type<From>>, X>();
  } else if constexpr (Real<detail::WithoutProbe<From>>) {
    return x;
  } else {
    return constgrad::apply<op::Cast<T>>(x);
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
