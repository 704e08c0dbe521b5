// Polynomials with constant coefficients, and the rounding that reduces arguments for them.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <limits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

using simd::AnyPack;

/// `for_float` or `for_double`, as `T` is.
template <class T, class A, class B>
constexpr auto by_precision(A for_float, B for_double) {
  if constexpr (sizeof(T) == 4) {
    return for_float;
  } else {
    return for_double;
  }
}

/// sign^i / (first + i * step)! for each i below `Count`.
template <std::size_t Count>
constexpr std::array<double, Count> inverse_factorials(int first, int step, double sign) {
  std::array<double, Count> terms{};
  double term = 1;
  int n = 1;
  for (double& coefficient : terms) {
    for (; n <= first; ++n) term /= n;
    coefficient = term;
    term *= sign;
    first += step;
  }
  return terms;
}

template <std::size_t Exponent, AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack squared_up(Pack x) {
  if constexpr (Exponent == 1) {
    return x;
  } else {
    return squared_up<Exponent / 2>(x * x);
  }
}

/// The sum of Coefficients[i] * x^i by Estrin's scheme, whose dependency chain grows with the logarithm of the degree.
template <const auto& Coefficients, std::size_t First = 0, std::size_t Count = Coefficients.size(), AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack polynomial([[maybe_unused]] Pack x) {
  using T = typename Pack::value_type;
  constexpr auto lowest = static_cast<T>(Coefficients[First]);
  if constexpr (Count == 1) {
    return lowest;
  } else if constexpr (Count == 2) {
    constexpr auto next = static_cast<T>(Coefficients[First + 1]);
    return fma(x, next, lowest);
  } else {
    constexpr std::size_t low = std::bit_floor(Count - 1);
    return fma(polynomial<Coefficients, First + low, Count - low>(x), squared_up<low>(x),
               polynomial<Coefficients, First, low>(x));
  }
}

template <class T>
inline constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;

/// Adding this rounds to an integer, and leaves that integer in the low bits of the sum.
template <class T>
inline constexpr T rounder = static_cast<T>(3 * (simd::Word<T>{1} << (fraction_bits<T> - 1)));

/// x * scale, rounded to an integer below 2^(fraction_bits - 1).
template <AnyPack Pack>
struct Rounded {
  Pack shifted;  // Its low bits hold the integer.
  Pack value;

  CONSTGRAD_INLINE constexpr Rounded(Pack x, Pack scale)
      : shifted(hidden(fma(x, scale, rounder<typename Pack::value_type>))),
        value(hidden(shifted - rounder<typename Pack::value_type>)) {}

  /// A pack whose sign is the given bit of the integer.
  template <int Bit>
  [[nodiscard]] CONSTGRAD_INLINE constexpr Pack bit_as_sign() const {
    return Pack::from_words(shifted.words() << (static_cast<int>(8 * sizeof(typename Pack::value_type)) - 1 - Bit));
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
