// `Pack`: the number type that every kernel and derivative rule is written on.
#pragma once

#include <bit>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/simd/scalar.hpp"
#include "constgrad/simd/vector.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::simd {

/// The lanes in the widest register.
template <class T>
inline constexpr std::size_t native_width = register_bytes == 0 ? 1 : register_bytes / sizeof(T);

/// The lanes in the narrowest register that holds `count` numbers, or else in the widest.
template <class T>
constexpr std::size_t width_for(std::size_t count) {
  if (count >= native_width<T>) return native_width<T>;
  if (count == 1) return 1;
  return count * sizeof(T) < 16 ? 16 / sizeof(T) : std::bit_ceil(count);
}

template <class T, std::size_t Width>
struct Pack;

/// A truth value for each lane.
template <class T, std::size_t Width>
struct Mask {
  typename Backend<T, Width>::Flags raw;

  CONSTGRAD_INLINE friend constexpr Mask operator&&(Mask a, Mask b) { return {a.raw && b.raw}; }
  CONSTGRAD_INLINE friend constexpr Mask operator||(Mask a, Mask b) { return {a.raw || b.raw}; }
  CONSTGRAD_INLINE friend constexpr Mask operator!(Mask a) { return {!a.raw}; }
};

/// `Width` numbers. Literals of any type convert to it, so `0.5 * x` never computes in double by accident.
template <class T, std::size_t Width>
struct Pack {
  using value_type = T;
  using Backend = simd::Backend<T, Width>;
  using Numbers = typename Backend::Numbers;
  using Words = typename Backend::Words;
  using Mask = simd::Mask<T, Width>;
  static constexpr std::size_t width = Width;
  static constexpr Word<T> sign_bit = Word<T>{1} << (8 * sizeof(T) - 1);

  Numbers raw;

  Pack() = default;
  CONSTGRAD_INLINE constexpr Pack(Numbers numbers) : raw(numbers) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  CONSTGRAD_INLINE constexpr Pack(Number number) : raw(static_cast<T>(number)) {}

  [[nodiscard]] CONSTGRAD_INLINE constexpr Words words() const { return Backend::to_words(raw); }
  CONSTGRAD_INLINE static constexpr Pack from_words(Words words) { return Backend::from_words(words); }
  [[nodiscard]] CONSTGRAD_INLINE constexpr T first() const {
    if constexpr (Width == 1) {
      return raw;
    } else {
      return raw.data[0];
    }
  }

  CONSTGRAD_INLINE friend constexpr Pack operator+(Pack a, Pack b) { return a.raw + b.raw; }
  CONSTGRAD_INLINE friend constexpr Pack operator-(Pack a, Pack b) { return a.raw - b.raw; }
  CONSTGRAD_INLINE friend constexpr Pack operator*(Pack a, Pack b) { return a.raw * b.raw; }
  CONSTGRAD_INLINE friend constexpr Pack operator/(Pack a, Pack b) { return Backend::divide(a.raw, b.raw); }
  CONSTGRAD_INLINE friend constexpr Pack operator-(Pack a) {
    if constexpr (Width == 1) {
      return -a.raw;
    } else {
      return from_words(a.words() ^ Words(sign_bit));
    }
  }
  CONSTGRAD_INLINE friend constexpr Mask operator<(Pack a, Pack b) { return {a.raw < b.raw}; }
  CONSTGRAD_INLINE friend constexpr Mask operator<=(Pack a, Pack b) { return {a.raw <= b.raw}; }
  CONSTGRAD_INLINE friend constexpr Mask operator>(Pack a, Pack b) { return {b.raw < a.raw}; }
  CONSTGRAD_INLINE friend constexpr Mask operator>=(Pack a, Pack b) { return {b.raw <= a.raw}; }
  CONSTGRAD_INLINE friend constexpr Mask operator==(Pack a, Pack b) { return {a.raw == b.raw}; }
  CONSTGRAD_INLINE friend constexpr Mask operator!=(Pack a, Pack b) { return !(a == b); }
};

template <class T, std::size_t Width>
CONSTGRAD_INLINE constexpr bool any(Mask<T, Width> mask) {
  return Backend<T, Width>::any(mask.raw);
}

/// a * b + c
template <class T, std::size_t Width>
CONSTGRAD_INLINE constexpr Pack<T, Width> fma(Pack<T, Width> a, std::type_identity_t<Pack<T, Width>> b,
                                              std::type_identity_t<Pack<T, Width>> c) {
  return Backend<T, Width>::fma(a.raw, b.raw, c.raw);
}

/// The larger of two numbers; with a NaN, either.
template <class T, std::size_t Width>
CONSTGRAD_INLINE constexpr Pack<T, Width> larger(Pack<T, Width> a, std::type_identity_t<Pack<T, Width>> b) {
  return Backend<T, Width>::larger(a.raw, b.raw);
}

template <class T, std::size_t Width>
CONSTGRAD_INLINE constexpr Pack<T, Width> square_root(Pack<T, Width> x) {
  return Backend<T, Width>::sqrt(x.raw);
}

/// `x`, with the optimiser kept from rewriting arithmetic across it.
template <class T, std::size_t Width>
CONSTGRAD_INLINE constexpr Pack<T, Width> hidden(Pack<T, Width> x) {
  return Backend<T, Width>::hidden(x.raw);
}

template <class T, std::size_t Width>
CONSTGRAD_INLINE constexpr Pack<T, Width> magnitude(Pack<T, Width> x) {
  using Words = typename Pack<T, Width>::Words;
  return Pack<T, Width>::from_words(x.words() & Words(~Pack<T, Width>::sign_bit));
}

/// `x`, negated where `sign` is negative.
template <class T, std::size_t Width>
CONSTGRAD_INLINE constexpr Pack<T, Width> times_sign(Pack<T, Width> x, std::type_identity_t<Pack<T, Width>> sign) {
  using Words = typename Pack<T, Width>::Words;
  return Pack<T, Width>::from_words(x.words() ^ (sign.words() & Words(Pack<T, Width>::sign_bit)));
}

template <class T, std::size_t Width>
CONSTGRAD_INLINE constexpr Mask<T, Width> is_nan(Pack<T, Width> x) {
  return x != hidden(x);
}

template <class T, std::size_t Width>
CONSTGRAD_INLINE constexpr Pack<T, Width> select(Mask<T, Width> mask, std::type_identity_t<Pack<T, Width>> a,
                                                 std::type_identity_t<Pack<T, Width>> b) {
  return Backend<T, Width>::select(mask.raw, a.raw, b.raw);
}

template <class X>
inline constexpr bool is_pack = false;
template <class T, std::size_t Width>
inline constexpr bool is_pack<Pack<T, Width>> = true;

template <class X>
concept AnyPack = is_pack<X>;

// -ffast-math promises the compiler that infinities and NaNs do not exist. So they are made and recognised as hidden
// bits.

template <class T>
inline constexpr Word<T> exponent_bits =
    (Pack<T, 1>::sign_bit - 1) & ~((Word<T>{1} << (std::numeric_limits<T>::digits - 1)) - 1);

template <class Bits>
CONSTGRAD_INLINE constexpr Bits hidden_bits(Bits bits) {
  if (!std::is_constant_evaluated()) detail::hide(bits);
  return bits;
}

template <class T>
CONSTGRAD_INLINE constexpr T positive_infinity() {
  return std::bit_cast<T>(hidden_bits(exponent_bits<T>));
}

template <class T>
CONSTGRAD_INLINE constexpr T not_a_number() {
  return std::bit_cast<T>(hidden_bits(exponent_bits<T> | (exponent_bits<T> >> 1U)));
}

template <class T>
CONSTGRAD_INLINE constexpr bool is_finite(T x) {
  return (hidden_bits(std::bit_cast<Word<T>>(x)) & exponent_bits<T>) != exponent_bits<T>;
}

template <class T>
CONSTGRAD_INLINE constexpr bool is_infinite(T x) {
  return (hidden_bits(std::bit_cast<Word<T>>(x)) & ~Pack<T, 1>::sign_bit) == exponent_bits<T>;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::simd

// Kernels and rules call the functions on packs by their plain names. These declarations end the search for such a name
// inside the library, before it reaches a variable or class of the user's.
namespace constgrad::inline CONSTGRAD_NAMESPACE {

// These two have overloads for traced values.
using simd::fma, simd::select;

namespace kernels {
using simd::any, simd::hidden, simd::is_nan, simd::larger, simd::magnitude, simd::square_root, simd::times_sign;
}  // namespace kernels

namespace op {
using simd::any, simd::hidden, simd::is_nan, simd::larger, simd::magnitude, simd::square_root, simd::times_sign;
}  // namespace op

namespace detail {
using simd::any, simd::hidden, simd::is_nan, simd::larger, simd::magnitude, simd::square_root, simd::times_sign;
}  // namespace detail

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
