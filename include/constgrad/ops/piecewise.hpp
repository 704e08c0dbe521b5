// Functions that choose among their operands.
#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/expr/apply.hpp"
#include "constgrad/ops/arithmetic.hpp"
#include "constgrad/ops/comparison.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

struct Abs {
  static constexpr std::string_view name = "abs";
  static constexpr OpTraits traits{.cheap = true, .reads_result = false};
  static constexpr auto value(auto x) { return magnitude(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    return constgrad::select(x > 0, 1, constgrad::select(x < 0, -1, 0));
  }
};

/// The slope for the operand that `loses` says is not chosen. A tie splits the gradient.
constexpr auto share(auto loses, auto a, auto b) { return Gated{!loses, constgrad::select(a == b, 0.5, 1)}; }

struct Maximum {
  static constexpr std::string_view name = "maximum";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto a, auto b) { return select(a > b || is_nan(a), a, b); }
  static constexpr auto slope(Wrt<0>, auto a, auto b, auto /*y*/) { return op::share(a < b, a, b); }
  static constexpr auto slope(Wrt<1>, auto a, auto b, auto /*y*/) { return op::share(b < a, a, b); }
};

struct Minimum {
  static constexpr std::string_view name = "minimum";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto a, auto b) { return select(a < b || is_nan(a), a, b); }
  static constexpr auto slope(Wrt<0>, auto a, auto b, auto /*y*/) { return op::share(a > b, a, b); }
  static constexpr auto slope(Wrt<1>, auto a, auto b, auto /*y*/) { return op::share(b > a, a, b); }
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
  static constexpr OpTraits traits{
      .reads_result = false, .accepts_integers = true, .fixed_operands = operands(0), .chooses = true};
  static constexpr auto value(auto condition, auto a, auto b) { return select(condition == 0, b, a); }
  static constexpr auto slope(Wrt<1>, auto condition, auto /*a*/, auto /*b*/, auto /*y*/) { return condition != 0; }
  static constexpr auto slope(Wrt<2>, auto condition, auto /*a*/, auto /*b*/, auto /*y*/) { return condition == 0; }
};

/// x times a fixed weight. A weight of zero gives zero, even for a NaN.
struct Weigh {
  static constexpr std::string_view name = "weigh";
  static constexpr OpTraits traits{
      .reads_result = false, .fixed_operands = operands(1), .factors = operands(0), .chooses = true};
  static constexpr auto value(auto x, auto weight) { return select(weight == 0, 0, x * weight); }
  static constexpr auto slope(Wrt<0>, auto /*x*/, auto weight, auto /*y*/) { return weight; }
};

/// The chain rule for a slope that is a condition: x where that holds, and zero elsewhere, even for an infinite x.
struct Gate {
  static constexpr std::string_view name = "gate";
  static constexpr OpTraits traits{
      .cheap = true, .reads_result = false, .fixed_operands = operands(0), .factors = operands(1)};
  static constexpr auto value(auto open, auto x) { return select(open == 0, 0, x); }
  static constexpr auto slope(Wrt<1>, auto open, auto /*x*/, auto /*y*/) { return open != 0; }
};

/// A slope, or zero where it is not finite and the seed is zero. Zeroing their product instead would lose its higher
/// derivatives.
struct GuardedSlope {
  static constexpr std::string_view name = "guarded_slope";
  static constexpr OpTraits traits{
      .cheap = true, .reads_operands = false, .reads_result = false, .fixed_operands = operands(0), .chooses = true};
  static constexpr auto value(auto seed, auto x) { return select(seed == 0 && is_nan(x - hidden(x)), 0, x); }
  static constexpr auto slope(Wrt<1>, auto /*seed*/, auto /*x*/, auto /*y*/) { return 1; }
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

}  // namespace op

constexpr auto abs(const Operand auto& x, detail::Absent auto... /*none*/) { return constgrad::apply<op::Abs>(x); }
constexpr auto maximum(const Operand auto& a, const Operand auto& b) { return constgrad::apply<op::Maximum>(a, b); }
constexpr auto minimum(const Operand auto& a, const Operand auto& b) { return constgrad::apply<op::Minimum>(a, b); }
constexpr auto clamp(const Operand auto& x, const Operand auto& low, const Operand auto& high) {
  return constgrad::apply<op::Clamp>(x, low, high);
}

namespace detail {

/// The element type of `where` on data. The branches decide it, but a number adapts to a real tensor beside it.
template <class Condition, class A, class B>
constexpr auto chosen_type() {
  using Tensors = CommonElement<ElementOf<Condition>, ElementOf<A>, ElementOf<B>>;
  using Branches = CommonElement<NumberIn<A>, NumberIn<B>>;
  constexpr bool has_integer_tensor = std::integral<Branches> && (Data<A> || Data<B>);
  return std::type_identity<std::conditional_t<Real<Tensors> && !has_integer_tensor, Tensors, Branches>>{};
}

template <class Condition, class A, class B>
CONSTGRAD_FLATTEN constexpr auto where_on_data(const Condition& condition, const A& a, const B& b) {
  using T = typename decltype(chosen_type<Condition, A, B>())::type;
  if constexpr (Real<T>) {
    return constgrad::apply<op::Where>(condition, detail::as_data<T>(a), detail::as_data<T>(b));
  } else {
    // One at a time, since packs hold real numbers, which would round a large integer.
    using S = decltype(detail::broadcast(ShapeOf<Condition>{}, ShapeOf<A>{}, ShapeOf<B>{}));
    return detail::computed_by<T, S>([&](T* y) {
      for (std::size_t i = 0; i < S::size; ++i)
        y[i] = detail::element_of<S>(condition, i) != 0 ? static_cast<T>(detail::element_of<S>(a, i))
                                                        : static_cast<T>(detail::element_of<S>(b, i));
    });
  }
}

}  // namespace detail

/// `a` where the condition is not zero, and `b` elsewhere.
template <Operand Condition, Operand A, Operand B>
constexpr auto where(const Condition& condition, const A& a, const B& b) {
  using Result = decltype(constgrad::apply<op::Where>(condition, a, b));
  if constexpr (Real<Condition> && std::is_arithmetic_v<Result>) {
    return constgrad::where(condition != 0, a, b);
  } else if constexpr ((Data<Condition> || Data<A> || Data<B>) && (Data<Result> || std::is_arithmetic_v<Result>)) {
    return detail::where_on_data(condition, a, b);
  } else {
    return constgrad::apply<op::Where>(condition, a, b);
  }
}
/// The same inside an operation's rules, where a comparison gives a mask.
template <class T, std::size_t Width>
constexpr auto where(simd::Mask<T, Width> condition, const Operand auto& a, const Operand auto& b) {
  return select(condition, a, b);
}

// With these two, a derivative rule that is written for packs also runs on traced values, for higher derivatives.
constexpr auto select(const Traced auto& condition, const Operand auto& a, const Operand auto& b) {
  return constgrad::where(condition, a, b);
}
constexpr auto fma(const Traced auto& a, const Operand auto& b, const Operand auto& c) { return (a * b) + c; }

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
