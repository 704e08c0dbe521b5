// Normally distributed random numbers.
#pragma once

#include <cstdint>
#include <numbers>

#include "constgrad/core/random.hpp"
#include "constgrad/kernels/exponential.hpp"
#include "constgrad/kernels/trigonometric.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// Mean 0 and variance 1, by the Box-Muller transform. The result is cut to a multiple of 2^-16, which hides the last
/// bits, where platforms may differ, from all but about one draw in 10^10.
template <Real T>
constexpr T normal(Random& random) {
  using Number = simd::Pack<double, 1>;
  const Number radius = simd::square_root(-2 * kernels::log(Number(1 - random.uniform<double>())));
  const Number draw = radius * kernels::sine<true>(Number(2 * std::numbers::pi * random.uniform<double>()));
  return static_cast<T>(static_cast<std::int32_t>(draw.raw * 65536)) / 65536;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
