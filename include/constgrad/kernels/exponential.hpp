// exp, log and powers, without branches.
#pragma once

#include <array>
#include <cstddef>
#include <limits>
#include <numbers>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/polynomial.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
template <class T>
inline constexpr T ln2_high = static_cast<T>(by_precision<T>(0x1.62e4p-1, 0x1.62e42feep-1));
template <class T>
inline constexpr T ln2_low = static_cast<T>(by_precision<T>(0x1.7f7d1cf79abcap-20, 0x1.a39ef35793c76p-33));

template <class T>
inline constexpr auto expm1_series = inverse_factorials<by_precision<T>(6, 12)>(2, 1, 1);

/// Below this, exp is no longer a normal number.
template <class T>
inline constexpr T exp_floor = static_cast<T>(by_precision<T>(-87.3, -708.3));

/// exp(x) = power * (1 + excess), where power = 2^(n + Offset) and n is nearest to x / ln 2.
template <AnyPack Pack, int Offset = 0>
struct ExpParts {
  Pack power;
  Pack excess;

  CONSTGRAD_INLINE constexpr explicit ExpParts(Pack x) {
    using T = typename Pack::value_type;
    const Rounded<Pack> n(x, std::numbers::log2e_v<T>);
    const Pack r = fma(n.value, -ln2_low<T>, hidden(fma(n.value, -ln2_high<T>, x)));
    constexpr unsigned bias = std::numeric_limits<T>::max_exponent - 1 + Offset;
    power = Pack::from_words((n.shifted.words() + typename Pack::Words(simd::Word<T>{bias})) << fraction_bits<T>);
    excess = fma(r * r, polynomial<expm1_series<T>>(r), r);
  }
};

/// exp(x) for x <= 0, as softmax and the sigmoids need it. Denormal results become zero.
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack exp_of_negative(Pack x) {
  const auto vanishes = x < exp_floor<typename Pack::value_type>;
  const ExpParts<Pack> parts(select(vanishes, 0, x));
  return select(vanishes, 0, fma(parts.power, parts.excess, parts.power));
}

/// exp(x) - 1 for x <= 0, accurate near zero.
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack expm1_of_negative(Pack x) {
  const ExpParts<Pack> parts(select(x < -40, -40, x));
  return fma(parts.power, parts.excess, hidden(parts.power - 1));
}

/// Results below twice the least normal number may become zero.
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack exp(Pack x) {
  using T = typename Pack::value_type;
  constexpr auto ceiling = static_cast<T>(by_precision<T>(88.72283, 709.782712893384));
  const auto vanishes = x < exp_floor<T> + T{0.5};
  const auto overflows = x > ceiling;
  // Half the power, because the largest results are just below a power of two that is out of range.
  const ExpParts<Pack, -1> half(select(vanishes || overflows, 0, x));
  const Pack y = half.power * hidden(fma(half.excess, 2, 2));
  return select(overflows, simd::positive_infinity<T>(), select(vanishes, 0, y));
}

template <class T>
inline constexpr auto atanh_series = [] {
  std::array<double, kernels::by_precision<T>(4, 10)> terms{};
  for (std::size_t i = 0; i < terms.size(); ++i) terms[i] = 2 / static_cast<double>((2 * i) + 3);
  return terms;
}();

/// log(x * 2^-shift) for a positive normal x. With x = 2^n (1 + f), log(1 + f) = 2 atanh(f / (2 + f)).
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack log_of_normal(Pack x, Pack shift = 0) {
  using T = typename Pack::value_type;
  using Word = simd::Word<T>;
  using Words = typename Pack::Words;
  constexpr auto root_half = std::bit_cast<Word>(std::numbers::sqrt2_v<T> / 2);
  const Words moved = x.words() + Words(std::bit_cast<Word>(T{1}) - root_half);
  const Pack f = Pack::from_words((moved & Words((Word{1} << fraction_bits<T>)-1)) + Words(root_half)) - 1;
  const Pack biased = Pack::from_words((moved >> fraction_bits<T>) | Words(std::bit_cast<Word>(rounder<T>)));
  const Pack n = hidden(biased - (rounder<T> + (std::numeric_limits<T>::max_exponent - 1))) - shift;
  const Pack s = hidden(f) / (hidden(f) + 2);
  const Pack correction = fma(s, fma(s * s, polynomial<atanh_series<T>>(s * s), -f), n * ln2_low<T>);
  return fma(n, ln2_high<T>, hidden(f + hidden(correction)));
}

template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack log(Pack x) {
  using T = typename Pack::value_type;
  using Limits = std::numeric_limits<T>;
  const auto denormal = x < Limits::min();
  const Pack y = log_of_normal(x * select(denormal, 0x1p60F, Pack(1)), select(denormal, 60, Pack(0)));
  const Pack special = select(x == 0, -simd::positive_infinity<T>(), select(x < 0, simd::not_a_number<T>(), x));
  return select(x > 0 && x <= Limits::max(), y, special);
}

/// log(1 + x) for 0 <= x <= 1. The second term returns what rounding took from the sum.
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack log1p_of_fraction(Pack x) {
  const Pack sum = hidden(x + 1);
  return log_of_normal(sum) + ((x - hidden(sum - 1)) / sum);
}

/// x^n by repeated squaring.
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack integer_power(Pack x, long n) {
  Pack y = 1;
  for (long left = n < 0 ? -n : n; left != 0; left /= 2) {
    if (left % 2 != 0) y = y * x;
    if (left > 1) x = x * x;
  }
  return n < 0 ? 1 / y : y;
}

/// exp(y log |x|), with the signs and special cases of std::pow.
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack pow(Pack x, Pack y) {
  using T = typename Pack::value_type;
  using Limits = std::numeric_limits<T>;
  // From 1 / epsilon on every number is an integer, and from twice that an even one.
  const auto is_integer = [](Pack a) CONSTGRAD_LAMBDA {
    constexpr T whole = 1 / Limits::epsilon();
    return a >= whole || hidden(a + whole) - whole == a;
  };
  const auto integer = is_integer(magnitude(y));
  const auto odd = integer && !is_integer(magnitude(y) * 0.5);
  const auto trivial = y == 0 || magnitude(x) == 1;
  const Pack size = exp(select(trivial, 0, y) * log(select(trivial, 1, magnitude(x))));
  const auto undefined = (x < 0 && x >= Limits::lowest()) && !integer;
  return select(undefined, simd::not_a_number<T>(), select(odd, times_sign(size, x), size));
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
