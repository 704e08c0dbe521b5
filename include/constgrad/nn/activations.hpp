// Activations as modules, for `Sequential`, `Layer` and `MLP`.
#pragma once

#include <string_view>

#include "constgrad/nn/module.hpp"
#include "constgrad/ops/activations.hpp"
#include "constgrad/ops/softmax.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// Any operation of one operand as a module.
template <Operation Op>
struct Activation : Module<Activation<Op>> {
  static constexpr std::string_view name = Op::name;
  [[nodiscard]] constexpr auto forward(const auto& x) const { return constgrad::apply<Op>(x); }
};

using Tanh = Activation<op::Tanh>;
using Sigmoid = Activation<op::Sigmoid>;
using ReLU = Activation<op::ReLU>;
using ELU = Activation<op::ELU>;
using GELU = Activation<op::GELU>;
using GELUTanh = Activation<op::GELUTanh>;
using SiLU = Activation<op::SiLU>;
using Softplus = Activation<op::Softplus>;
using Softmax = Activation<op::Softmax>;
using LogSoftmax = Activation<op::LogSoftmax>;

/// With PyTorch's default slope of 0.01.
struct LeakyReLU : Module<LeakyReLU> {
  static constexpr std::string_view name = op::LeakyReLU::name;
  [[nodiscard]] constexpr auto forward(const auto& x) const { return constgrad::leaky_relu(x); }
};

struct Identity : Module<Identity> {
  static constexpr std::string_view name = "identity";
  [[nodiscard]] constexpr auto forward(const auto& x) const { return x; }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
