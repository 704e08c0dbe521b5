// Activation functions.
#pragma once

#include <numbers>
#include <string_view>

#include "constgrad/expr/apply.hpp"
#include "constgrad/kernels/sigmoidal.hpp"
#include "constgrad/ops/elementary.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

/// The slope reuses the result, so backward evaluates no exponential.
struct Tanh {
  static constexpr std::string_view name = "tanh";
  static constexpr OpTraits traits{.reads_operands = false};
  static constexpr auto value(auto x) { return kernels::tanh(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return constgrad::fma(-y, y, 1); }
};

struct Sigmoid {
  static constexpr std::string_view name = "sigmoid";
  static constexpr OpTraits traits{.reads_operands = false};
  static constexpr auto value(auto x) { return kernels::sigmoid(x); }
  static constexpr auto slope(auto /*x*/, auto y) { return y * (1 - y); }
};

/// Written so that a NaN passes.
struct ReLU {
  static constexpr std::string_view name = "relu";
  static constexpr OpTraits traits{.reads_operands = false};
  static constexpr auto value(auto x) { return select(x <= 0, 0, x); }
  static constexpr auto slope(auto /*x*/, auto y) { return !(y <= 0); }
};

struct LeakyReLU {
  static constexpr std::string_view name = "leaky_relu";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto x, auto leak) { return select(x > 0, x, x * leak); }
  static constexpr auto slope(Wrt<0>, auto x, auto leak, auto /*y*/) { return constgrad::select(x > 0, 1, leak); }
  static constexpr auto slope(Wrt<1>, auto x, auto /*leak*/, auto /*y*/) { return constgrad::select(x > 0, 0, x); }
};

/// x above zero, and exp(x) - 1 below. The slope there is exp(x), since y + 1 loses its digits as y nears -1.
struct ELU {
  static constexpr std::string_view name = "elu";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto x) { return select(x <= 0, kernels::expm1_of_negative(select(x <= 0, x, 0)), x); }
  static constexpr auto slope(auto x, auto /*y*/) { return constgrad::apply<Exp>(constgrad::select(x > 0, 0, x)); }
};

/// exp(-x^2 / 2)
struct Bell {
  static constexpr std::string_view name = "bell";
  static constexpr auto value(auto x) { return kernels::bell(x); }
  static constexpr auto slope(auto x, auto y) { return -x * y; }
};

/// Phi(x)
struct NormalCdf {
  static constexpr std::string_view name = "normal_cdf";
  static constexpr auto value(auto x) { return kernels::normal_cdf(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    return constgrad::apply<Bell>(x) * (std::numbers::inv_sqrtpi / std::numbers::sqrt2);
  }
};

/// x Phi(x)
struct GELU {
  static constexpr std::string_view name = "gelu";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto x) { return x * kernels::normal_cdf(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    const auto open = constgrad::apply<NormalCdf>(x);
    return constgrad::fma(x, NormalCdf::slope(x, open), open);
  }
};

/// x (1 + tanh(u)) / 2 with u = sqrt(2 / pi) (x + 0.044715 x^3)
struct GELUTanh {
  static constexpr std::string_view name = "gelu_tanh";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr double linear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = 0.044715 * linear;
  static constexpr auto gate(auto x) {
    return constgrad::fma(constgrad::apply<Tanh>(x * constgrad::fma(x * x, cubic, linear)), 0.5, 0.5);
  }
  static constexpr auto value(auto x) { return x * gate(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    const auto open = gate(x);
    return constgrad::fma(x * open * (1 - open), constgrad::fma(x * x, 6 * cubic, 2 * linear), open);
  }
};

/// x sigmoid(x)
struct SiLU {
  static constexpr std::string_view name = "silu";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto x) { return x * kernels::sigmoid(x); }
  static constexpr auto slope(auto x, auto /*y*/) {
    const auto open = constgrad::apply<Sigmoid>(x);
    return open * constgrad::fma(x, 1 - open, 1);
  }
};

struct Softplus {
  static constexpr std::string_view name = "softplus";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto x) { return kernels::softplus(x); }
  static constexpr auto slope(auto x, auto /*y*/) { return constgrad::apply<Sigmoid>(x); }
};

}  // namespace op

constexpr auto tanh(const Operand auto& x, detail::Absent auto... /*none*/) { return constgrad::apply<op::Tanh>(x); }
constexpr auto sigmoid(const Operand auto& x) { return constgrad::apply<op::Sigmoid>(x); }
constexpr auto relu(const Operand auto& x) { return constgrad::apply<op::ReLU>(x); }
template <Operand Leak = double>
constexpr auto leaky_relu(const Operand auto& x, const Leak& negative_slope = 0.01) {
  return constgrad::apply<op::LeakyReLU>(x, negative_slope);
}
constexpr auto elu(const Operand auto& x) { return constgrad::apply<op::ELU>(x); }
constexpr auto gelu(const Operand auto& x) { return constgrad::apply<op::GELU>(x); }
/// PyTorch's `gelu(x, approximate="tanh")`.
constexpr auto gelu_tanh(const Operand auto& x) { return constgrad::apply<op::GELUTanh>(x); }
constexpr auto silu(const Operand auto& x) { return constgrad::apply<op::SiLU>(x); }
constexpr auto softplus(const Operand auto& x) { return constgrad::apply<op::Softplus>(x); }

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
