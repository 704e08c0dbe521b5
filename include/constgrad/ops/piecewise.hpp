// Comparisons, and the functions that choose by them.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/expr/apply.hpp"
#include "constgrad/ops/arithmetic.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {
namespace op {

struct Abs {
  static constexpr std::string_view name = "abs";
  static constexpr OpTraits traits{.cheap = true, .reads_result = false};
  static constexpr auto value(auto x) { return magnitude(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return select(x > 0, 1, select(x < 0, -1, 0)); }
};

/// The slope for the operand that `loses` says is not chosen. A tie splits the gradient.
constexpr auto share(auto loses, auto a, auto b) { return Gated{!loses, select(a == b, 0.5, 1)}; }

struct Maximum {
  static constexpr std::string_view name = "maximum";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto a, auto b) { return select(a > b || is_nan(a), a, b); }
  static constexpr auto slope(Wrt<0>, auto a, auto b, auto /*y*/) { return share(a < b, a, b); }
  static constexpr auto slope(Wrt<1>, auto a, auto b, auto /*y*/) { return share(b < a, a, b); }
};

struct Minimum {
  static constexpr std::string_view name = "minimum";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto a, auto b) { return select(a < b || is_nan(a), a, b); }
  static constexpr auto slope(Wrt<0>, auto a, auto b, auto /*y*/) { return share(a > b, a, b); }
  static constexpr auto slope(Wrt<1>, auto a, auto b, auto /*y*/) { return share(b > a, a, b); }
};

/// At a bound the gradient goes to x. If the bounds cross, the upper one wins.
struct Clamp {
  static constexpr std::string_view name = "clamp";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto x, auto low, auto high) { return Minimum::value(Maximum::value(x, low), high); }
  static constexpr auto slope(Wrt<0>, auto x, auto low, auto high, auto /*y*/) { return x >= low && x <= high; }
  static constexpr auto slope(Wrt<1>, auto x, auto low, auto high, auto /*y*/) { return x < low && low <= high; }
  static constexpr auto slope(Wrt<2>, auto x, auto low, auto high, auto /*y*/) { return x > high || high < low; }
};

struct Where {
  static constexpr std::string_view name = "where";
  static constexpr OpTraits traits{.reads_result = false, .accepts_integers = true, .fixed_operands = 1};
  static constexpr auto value(auto condition, auto a, auto b) { return select(condition == 0, b, a); }
  static constexpr auto slope(Wrt<1>, auto condition, auto /*a*/, auto /*b*/, auto /*y*/) { return condition != 0; }
  static constexpr auto slope(Wrt<2>, auto condition, auto /*a*/, auto /*b*/, auto /*y*/) { return condition == 0; }
};

/// Zero in place of a number so small that products with it could be denormal, which is slow on many processors.
struct Flush {
  static constexpr std::string_view name = "flush";
  static constexpr OpTraits traits = linear;
  template <class Pack>
  static constexpr auto value(Pack x) {
    return select(magnitude(x) < (sizeof(typename Pack::value_type) == 4 ? 0x1p-50 : 0x1p-100), 0, x);
  }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return 1; }
};

/// A comparison gives 1 or 0 in its operands' type.
struct Comparison {
  static constexpr OpTraits traits{.cheap = true, .differentiable = false, .accepts_integers = true};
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

}  // namespace op

constexpr auto abs(const Operand auto& x) { return apply<op::Abs>(x); }
constexpr auto maximum(const Operand auto& a, const Operand auto& b) { return apply<op::Maximum>(a, b); }
constexpr auto minimum(const Operand auto& a, const Operand auto& b) { return apply<op::Minimum>(a, b); }
constexpr auto clamp(const Operand auto& x, const Operand auto& low, const Operand auto& high) {
  return apply<op::Clamp>(x, low, high);
}

/// `a` where the condition is not zero, and `b` elsewhere.
constexpr auto where(const Operand auto& condition, const Operand auto& a, const Operand auto& b) {
  return apply<op::Where>(condition, a, b);
}
/// The same inside an operation's rules, where a comparison gives a mask.
template <class T, std::size_t Width>
constexpr auto where(simd::Mask<T, Width> condition, const Operand auto& a, const Operand auto& b) {
  return select(condition, a, b);
}

constexpr auto equal(const Operand auto& a, const Operand auto& b) { return apply<op::Equal>(a, b); }
constexpr auto not_equal(const Operand auto& a, const Operand auto& b) { return apply<op::NotEqual>(a, b); }

template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator<(const A& a, const B& b) {
  return apply<op::Less>(a, b);
}
template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator<=(const A& a, const B& b) {
  return apply<op::LessEqual>(a, b);
}
template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator>(const A& a, const B& b) {
  return apply<op::Less>(b, a);
}
template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator>=(const A& a, const B& b) {
  return apply<op::LessEqual>(b, a);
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
  return where(a, not_equal(b, 0), 0);
}
template <class A, class B>
  requires OperandPair<A, B>
constexpr auto operator||(const A& a, const B& b) {
  return where(a, 1, not_equal(b, 0));
}
constexpr auto operator!(const TensorLike auto& x) { return constgrad::equal(x, 0); }

// With these two, a derivative rule that is written for packs also runs on traced values, for higher derivatives.
constexpr auto select(const Traced auto& condition, const Operand auto& a, const Operand auto& b) {
  return where(condition, a, b);
}
constexpr auto fma(const Traced auto& a, const Operand auto& b, const Operand auto& c) { return (a * b) + c; }

}  // namespace constgrad::inline CONSTGRAD_TARGET
