// Normalisation layers. Each keeps the shape of its input.
#pragma once

#include <array>
#include <cstddef>

#include "constgrad/nn/module.hpp"
#include "constgrad/ops/elementary.hpp"
#include "constgrad/ops/normalization.hpp"
#include "constgrad/ops/reshape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

namespace detail {

/// A file notes an epsilon other than the default.
template <int Exponent>
  requires(Exponent <= 0)
constexpr auto epsilon_setting() {
  if constexpr (Exponent == -5) {
    return std::array<Setting, 0>{};
  } else {
    return std::array{Setting{"epsilon_digits", static_cast<std::size_t>(-Exponent)}};
  }
}

}  // namespace detail

/// Epsilon is 10^EpsilonExponent.
template <std::size_t Width, Real T = float, int EpsilonExponent = -5>
struct LayerNorm : Module<LayerNorm<Width, T, EpsilonExponent>> {
  BOOST_HANA_DEFINE_STRUCT(LayerNorm, (Parameter<T, Width>, weight), (Parameter<T, Width>, bias));
  static constexpr std::size_t input_width = Width;
  static constexpr auto settings = detail::epsilon_setting<EpsilonExponent>();

  [[nodiscard]] constexpr auto forward(const auto& x) const {
    return constgrad::layer_norm(x, weight, bias, constgrad::pow(10.0, EpsilonExponent));
  }
  constexpr void reset_parameters(auto& initializer) {
    initializer.fill(weight, 1);
    initializer.fill(bias, 0);
  }
};

/// PyTorch's `BatchNorm1d` after `eval()`, along axis 1 of [Batch, Width, ...], or on one sample [Width]. The
/// statistics come from a file, and training leaves them.
template <std::size_t Width, Real T = float>
struct FixedBatchNorm : Module<FixedBatchNorm<Width, T>> {
  BOOST_HANA_DEFINE_STRUCT(FixedBatchNorm, (Parameter<T, Width>, weight), (Parameter<T, Width>, bias),
                           (Buffer<T, Width>, running_mean), (Buffer<T, Width>, running_var));

  template <class X>
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const X& x) const {
    using S = ShapeOf<X>;
    if constexpr (S::rank == 0 || S::extent(S::rank > 1 ? 1 : 0) != Width) {
      return constgrad::reject<mistake::Channels<expected<Width>, typename S::template as<given>>, X>();
    } else {
      constexpr auto channels = detail::with_rank<S::rank - 1>(Shape<Width>{});
      const auto scale = constgrad::reshape(weight / constgrad::sqrt(running_var + 1e-5), channels);
      return ((x - constgrad::reshape(running_mean, channels)) * scale) + constgrad::reshape(bias, channels);
    }
  }
  constexpr void reset_parameters(auto& initializer) {
    initializer.fill(weight, 1);
    initializer.fill(bias, 0);
    initializer.fill(running_mean, 0);
    initializer.fill(running_var, 1);
  }
};

template <std::size_t Width, Real T = float>
struct RMSNorm : Module<RMSNorm<Width, T>> {
  BOOST_HANA_DEFINE_STRUCT(RMSNorm, (Parameter<T, Width>, weight));
  static constexpr std::size_t input_width = Width;

  [[nodiscard]] constexpr auto forward(const auto& x) const { return constgrad::rms_norm(x, weight); }
  constexpr void reset_parameters(auto& initializer) { initializer.fill(weight, 1); }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
