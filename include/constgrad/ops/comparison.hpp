// Comparisons and logic. Each gives 1 or 0.
#pragma once

#include <concepts>
#include <limits>
#include <string_view>
#include <type_traits>

#include "constgrad/expr/apply.hpp"
#include "constgrad/ops/arithmetic.hpp"
#include "constgrad/ops/integer_order.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

/// A comparison gives 1 or 0 in its operands' type.
struct Comparison {
  static constexpr OpTraits traits{.cheap = true, .differentiable = false, .accepts_integers = true};
  static constexpr bool is_condition = true;
  static constexpr auto number(auto holds) { return select(holds, 1, 0); }
};
struct Less : Comparison {
  static constexpr std::string_view name = "<";
  static constexpr auto value(auto a, auto b) { return number(a < b); }
};
struct LessEqual : Comparison {
  static constexpr std::string_view name = "<=";
  static constexpr auto value(auto a, auto b) { return number(a <= b); }
};
struct Equal : Comparison {
  static constexpr std::string_view name = "==";
  static constexpr auto value(auto a, auto b) { return number(a == b); }
};
struct NotEqual : Comparison {
  static constexpr std::string_view name = "!=";
  static constexpr auto value(auto a, auto b) { return number(a != b); }
};

struct And : Comparison {
  static constexpr std::string_view name = "and";
  static constexpr auto value(auto a, auto b) { return number(a != 0 && b != 0); }
};

struct Or : Comparison {
  static constexpr std::string_view name = "or";
  static constexpr auto value(auto a, auto b) { return number(a != 0 || b != 0); }
};

}  // namespace op

namespace detail {

/// Integers that a real type of this many digits may round.
template <class X, int Digits>
concept LongIntegers = std::integral<NumberIn<X>> && (std::numeric_limits<NumberIn<X>>::digits > Digits);

/// Whether `x` is one number that a `float` tells from all other integers.
template <class X>
constexpr bool is_small_number([[maybe_unused]] const X& x) {
  if constexpr (std::integral<X>) {
    return static_cast<double>(x) < 0x1p24 && static_cast<double>(x) > -0x1p24;
  } else {
    return false;
  }
}

/// `Op` on `a` and `b`. Integers that real numbers might confuse are ordered first, and `Op` compares that order.
template <class Op, class A, class B>
constexpr auto compared(const A& a, const B& b) {
  using Result = decltype(constgrad::apply<Op>(a, b));
  constexpr int digits = Traced<Result> ? std::numeric_limits<float>::digits : std::numeric_limits<double>::digits;
  if constexpr (LongIntegers<A, digits> && LongIntegers<B, digits> && !std::is_same_v<Result, Invalid>) {
    const bool only_literals = Traced<Result> && detail::first_tape(a, b) == nullptr;  // Those are folded in double.
    if (!detail::is_small_number(a) && !detail::is_small_number(b) && !only_literals) {
      using Left = std::conditional_t<TensorLike<A> && Traced<A> == Traced<Result>, AsGiven, AsDigits<NumberIn<A>>>;
      using Right = std::conditional_t<TensorLike<B> && Traced<B> == Traced<Result>, AsGiven, AsDigits<NumberIn<B>>>;
      return Result(
          constgrad::apply<Op>(constgrad::apply<op::Order<Left, Right>>(Left::operand(a), Right::operand(b)), 1));
    }
  }
  return constgrad::apply<Op>(a, b);
}

}  // namespace detail

constexpr auto equal(const Operand auto& a, const Operand auto& b) { return detail::compared<op::Equal>(a, b); }
constexpr auto not_equal(const Operand auto& a, const Operand auto& b) { return detail::compared<op::NotEqual>(a, b); }

template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator<(const A& a, const B& b) {
  return detail::compared<op::Less>(a, b);
}

template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator<=(const A& a, const B& b) {
  return detail::compared<op::LessEqual>(a, b);
}

template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator>(const A& a, const B& b) {
  return b < a;
}

template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator>=(const A& a, const B& b) {
  return b <= a;
}

// Between tensors, == is one bool.
template <class A, class B>
  requires OperandPair<A, B> && (Traced<A> || Traced<B>)
constexpr auto operator==(const A& a, const B& b) {
  return constgrad::equal(a, b);
}

template <class A, class B>
  requires OperandPair<A, B> && (Traced<A> || Traced<B>)
constexpr auto operator!=(const A& a, const B& b) {
  return constgrad::not_equal(a, b);
}

template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator&&(const A& a, const B& b) {
  return constgrad::apply<op::And>(a, b);
}

template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator||(const A& a, const B& b) {
  return constgrad::apply<op::Or>(a, b);
}

constexpr auto operator!(const TensorLike auto& x) { return constgrad::apply<op::Equal>(x, 0); }

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
