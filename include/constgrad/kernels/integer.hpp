// A dense layer's arithmetic in integers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/loops.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

/// Adds the terms from `First` on. Each loop is a whole number of vectors long, which compilers need at -O2 to turn it
/// into the processor's dot-product instructions.
template <std::size_t Rows, std::size_t Depth, std::size_t First = 0, std::size_t Vector = 64>
CONSTGRAD_INLINE constexpr void add_integer_dots(std::int32_t (&sums)[Rows], const std::int8_t* weights,
                                                 const std::uint8_t* x) {
  constexpr std::size_t last = First + ((Depth - First) / Vector * Vector);
  if constexpr (last > First) {
    for (std::size_t k = First; k < last; ++k) {
      CONSTGRAD_UNROLL
      for (std::size_t i = 0; i < Rows; ++i) sums[i] += weights[(i * Depth) + k] * x[k];
    }
  }
  if constexpr (last < Depth) add_integer_dots<Rows, Depth, last, Vector == 64 ? 16 : 1>(sums, weights, x);
}

/// y = bias + weights[Rows, Depth] x
template <std::size_t Rows, std::size_t Depth>
CONSTGRAD_INLINE constexpr void integer_product(std::int32_t* y, const std::int8_t* weights, const std::uint8_t* x,
                                                const std::int32_t* bias) {
  for_each_block<Rows, 4>([&]<std::size_t Count>(Constant<Count>, std::size_t row) {
    std::int32_t sums[Count]{};
    add_integer_dots<Count, Depth>(sums, weights + (row * Depth), x);
    for (std::size_t i = 0; i < Count; ++i) y[row + i] = bias[row + i] + sums[i];
  });
}

/// offset + x * multiplier / 2^shift, rounded, and held within [low, high]. The shift is 1 to 62.
CONSTGRAD_INLINE constexpr std::int32_t rescaled(std::int32_t x, std::int32_t multiplier, std::int32_t shift,
                                                 std::int32_t offset, std::int32_t low, std::int32_t high) {
  const std::int64_t y = offset + ((((std::int64_t{x} * multiplier) >> (shift - 1)) + 1) >> 1);
  return static_cast<std::int32_t>(y < low ? low : y > high ? high : y);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
