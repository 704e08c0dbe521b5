// Softmax over one row. Exponentials are taken relative to the row's peak, so none overflows.
#pragma once

#include <cstddef>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/exponential.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/kernels/reduce.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

template <std::size_t Length, class T>
CONSTGRAD_INLINE constexpr T sum_of_exp(const T* x, T peak) {
  return reduce<T, Length>([&](auto lanes, std::size_t i) { return exp_of_negative(lanes.load(x + i) - peak); });
}

template <std::size_t Length, class T>
CONSTGRAD_INLINE constexpr void softmax(T* y, const T* x) {
  const T top = peak<Length>(x);
  const T scale = 1 / reduce<T, Length>([&](auto lanes, std::size_t i) {
                    const auto weight = exp_of_negative(lanes.load(x + i) - top);
                    lanes.store(y + i, weight);
                    return weight;
                  });
  for_each_pack<T, Length>([&](auto lanes, std::size_t i) { lanes.store(y + i, lanes.load(y + i) * scale); });
}

/// dx = y (dy - y . dy)
template <std::size_t Length, Write Mode, class T>
CONSTGRAD_INLINE constexpr void softmax_gradient(T* dx, const T* dy, const T* y) {
  const T mean = dot<Length>(y, dy);
  for_each_pack<T, Length>(
      [&](auto lanes, std::size_t i) { write<Mode>(lanes, dx + i, lanes.load(y + i) * (lanes.load(dy + i) - mean)); });
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
