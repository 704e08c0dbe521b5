// Powers, exponentials and waves.
#pragma once

#include <concepts>
#include <string_view>

#include "constgrad/expr/apply.hpp"
#include "constgrad/kernels/exponential.hpp"
#include "constgrad/kernels/trigonometric.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

struct Exp {
  static constexpr std::string_view name = "exp";
  static constexpr OpTraits traits{.reads_operands = false};
  static constexpr auto value(auto x) { return kernels::exp(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return y; }
};

struct Log {
  static constexpr std::string_view name = "log";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto x) { return kernels::log(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return 1 / x; }
};

struct Sqrt {
  static constexpr std::string_view name = "sqrt";
  static constexpr OpTraits traits{.reads_operands = false};
  static constexpr auto value(auto x) { return square_root(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return 0.5 / y; }
};

template <bool Cosine>
struct Wave {
  static constexpr std::string_view name = Cosine ? "cos" : "sin";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto x) { return kernels::sine<Cosine>(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return constgrad::apply<Wave<!Cosine>>(x) * (Cosine ? -1 : 1); }
};
using Sin = Wave<false>;
using Cos = Wave<true>;

struct Pow {
  static constexpr std::string_view name = "pow";
  static constexpr auto value(auto x, auto n) { return kernels::pow(x, n); }
  static constexpr auto slope(Wrt<0>, auto x, auto n, auto /*y*/) {
    return n * constgrad::apply<Pow>(x, constgrad::select(n == 0, 0, n - 1));
  }
  static constexpr auto slope(Wrt<1>, auto x, auto n, auto y) {
    return y * constgrad::apply<Log>(constgrad::select(x == 0 && n >= 0, 1, x));
  }
};

/// A power by multiplications alone. The exponent is a literal, the same in every lane.
struct IntegerPow {
  static constexpr std::string_view name = "pow";
  static constexpr OpTraits traits{.reads_result = false, .fixed_operands = operands(1)};
  static constexpr auto value(auto x, auto n) { return kernels::integer_power(x, static_cast<long>(n.first())); }
  static constexpr auto slope(Wrt<0>, auto x, auto n, auto /*y*/) {
    return n * constgrad::apply<IntegerPow>(x, constgrad::select(n == 0, 0, n - 1));
  }
};

}  // namespace op

constexpr auto exp(const Operand auto& x, detail::Absent auto... /*none*/) { return constgrad::apply<op::Exp>(x); }
constexpr auto log(const Operand auto& x, detail::Absent auto... /*none*/) { return constgrad::apply<op::Log>(x); }
constexpr auto sqrt(const Operand auto& x, detail::Absent auto... /*none*/) { return constgrad::apply<op::Sqrt>(x); }
constexpr auto sin(const Operand auto& x, detail::Absent auto... /*none*/) { return constgrad::apply<op::Sin>(x); }
constexpr auto cos(const Operand auto& x, detail::Absent auto... /*none*/) { return constgrad::apply<op::Cos>(x); }

/// `pow(x, 2)` multiplies; `pow(x, 2.0)` goes through exp and log, which is slower and less exact.
template <Operand Exponent>
constexpr auto pow(const Operand auto& x, const Exponent& exponent, detail::Absent auto... /*none*/) {
  return constgrad::apply<std::conditional_t<std::integral<Exponent>, op::IntegerPow, op::Pow>>(x, exponent);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
