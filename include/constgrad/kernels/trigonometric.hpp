// sin and cos.
#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/polynomial.hpp"
#include "constgrad/simd/lanes.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

template <class T>
inline constexpr auto sin_series = inverse_factorials<by_precision<T>(4, 8)>(3, 2, -1);
template <class T>
inline constexpr auto cos_series = inverse_factorials<by_precision<T>(6, 9)>(0, 2, -1);

/// The C library's result where `far`: exact reduction of a huge argument needs hundreds of bits of pi.
template <bool Cosine, AnyPack Pack>
CONSTGRAD_COLD CONSTGRAD_DEVICE Pack far_sine(Pack x) {
  using T = typename Pack::value_type;
  using Lanes = simd::Lanes<T, Pack::width>;
  T numbers[Pack::width];
  Lanes::store(numbers, x);
  for (T& number : numbers) number = Cosine ? std::cos(number) : std::sin(number);
  return Lanes::load(numbers);
}

/// sin(x), or cos(x) as the sine a quarter turn later.
template <bool Cosine, AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack sine(Pack x) {
  using T = typename Pack::value_type;
  // pi / 2 in three parts. Up to `reach`, the products of the first two with the quarter turns are exact.
  constexpr auto high = static_cast<T>(by_precision<T>(0x1.92p0, 0x1.921fb544p0));
  constexpr auto middle = static_cast<T>(by_precision<T>(0x1.fb4p-12, 0x1.0b4611a6p-34));
  constexpr auto low = static_cast<T>(by_precision<T>(0x1.4442d18469899p-24, 0x1.3198a2e037073p-69));
  constexpr auto reach = static_cast<T>(by_precision<T>(8192, 1048576));

  Rounded<Pack> quarters(x, 2 * std::numbers::inv_pi_v<T>);
  const Pack n = quarters.value;
  const Pack r = fma(n, -low, hidden(fma(n, -middle, hidden(fma(n, -high, x)))));
  if constexpr (Cosine) quarters.shifted = hidden(quarters.shifted + 1);
  const auto odd = times_sign(Pack(1), quarters.template bit_as_sign<0>()) < 0;
  const Pack unsigned_result =
      select(odd, polynomial<cos_series<T>>(r * r), fma(-r * (r * r), polynomial<sin_series<T>>(r * r), r));
  const Pack y = times_sign(unsigned_result, quarters.template bit_as_sign<1>());
  const auto far = magnitude(x) > reach;
  return any(far) ? select(far, far_sine<Cosine>(x), y) : y;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
