// The scalar lane: what a pack of one number is made of. It serves constant evaluation and processors without vectors.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "constgrad/core/compiler.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::simd {

/// The unsigned integer as wide as `T`.
template <class T>
using Word = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

/// The square root, correctly rounded like the processor's, from integer arithmetic alone.
template <class T>
constexpr T exact_sqrt(T x) {
  using Limits = std::numeric_limits<T>;
  if (x < 0) return Limits::quiet_NaN();
  if (!(x > 0 && x <= Limits::max())) return x;
  constexpr auto one = std::uint64_t{1} << (Limits::digits - 1);
  T scale = T{1} / static_cast<T>(one);
  for (; x >= 65536; x /= 65536) scale *= 256;
  for (; x < 1; x *= 65536) scale /= 256;
  for (; x >= 4; x /= 4) scale *= 2;
  // One bit a turn, with a last one for rounding; a root is never exactly half way.
  std::uint64_t remainder = 2 * static_cast<std::uint64_t>(x * static_cast<T>(one));
  std::uint64_t root = 0;
  for (std::uint64_t bit = 2 * one; bit != 0; bit /= 2, remainder *= 2) {
    if (2 * root + bit <= remainder) {
      remainder -= 2 * root + bit;
      root += bit;
    }
  }
  const std::uint64_t rounded = (root + 1) / 2;
  return static_cast<T>(rounded) * scale;
}

/// The registers of a pack, and the operations on them that are not operators.
template <class T, std::size_t Width>
struct Backend;

template <class T>
struct Backend<T, 1> {
  using Numbers = T;
  using Flags = bool;
  using Words = Word<T>;

  CONSTGRAD_INLINE static constexpr T select(bool flag, T a, T b) { return flag ? a : b; }
  CONSTGRAD_INLINE static constexpr bool any(bool flag) { return flag; }
  CONSTGRAD_INLINE static constexpr T larger(T a, T b) { return a > b ? a : b; }
  CONSTGRAD_INLINE static constexpr T fma(T a, T b, T c) { return (a * b) + c; }
  CONSTGRAD_INLINE static constexpr T divide(T a, T b) { return a / b; }
  CONSTGRAD_INLINE static constexpr T sqrt(T x) { return std::is_constant_evaluated() ? exact_sqrt(x) : std::sqrt(x); }
  CONSTGRAD_INLINE static constexpr Words to_words(T x) { return std::bit_cast<Words>(x); }
  CONSTGRAD_INLINE static constexpr T from_words(Words words) { return std::bit_cast<T>(words); }
  CONSTGRAD_INLINE static constexpr Words lane_numbers() { return 0; }
  CONSTGRAD_INLINE static constexpr T hidden(T x) {
    if (!std::is_constant_evaluated()) detail::hide(x);
    return x;
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::simd
