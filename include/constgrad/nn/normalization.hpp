// Normalisation layers: [..., Width] -> [..., Width].
#pragma once

#include <cstddef>
#include <limits>

#include "constgrad/nn/module.hpp"
#include "constgrad/ops/normalization.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {

/// Epsilon is 10^EpsilonExponent.
template <std::size_t Width, Real T = float, int EpsilonExponent = -5>
struct LayerNorm : Module<LayerNorm<Width, T, EpsilonExponent>> {
  BOOST_HANA_DEFINE_STRUCT(LayerNorm, (Parameter<T, Width>, weight), (Parameter<T, Width>, bias));
  static constexpr std::size_t input_width = Width;

  [[nodiscard]] constexpr auto forward(const auto& x) const {
    return layer_norm(x, weight, bias, constgrad::pow(10.0, EpsilonExponent));
  }
  constexpr void reset_parameters(auto& initializer) {
    initializer.fill(weight, 1);
    initializer.fill(bias, 0);
  }
};

/// As in PyTorch, epsilon is that of the number type.
template <std::size_t Width, Real T = float>
struct RMSNorm : Module<RMSNorm<Width, T>> {
  BOOST_HANA_DEFINE_STRUCT(RMSNorm, (Parameter<T, Width>, weight));
  static constexpr std::size_t input_width = Width;

  [[nodiscard]] constexpr auto forward(const auto& x) const {
    return rms_norm(x, weight, static_cast<double>(std::numeric_limits<T>::epsilon()));
  }
  constexpr void reset_parameters(auto& initializer) { initializer.fill(weight, 1); }
};

}  // namespace constgrad::inline CONSTGRAD_TARGET
