// The S-shaped functions behind activations. tests/kernels/fit_coefficients.py makes the fitted coefficients.
#pragma once

#include <array>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/exponential.hpp"
#include "constgrad/kernels/polynomial.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

inline constexpr std::array tanh_numerator{0.133839725, 0.00349898675, 2.06611088e-05, 1.34196126e-08};
inline constexpr std::array tanh_denominator{1.0, 0.467172939, 0.025890171, 0.000329102308, 7.80464272e-07};

template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack tanh(Pack x) {
  if constexpr (sizeof(typename Pack::value_type) == 4) {
    // Overflow is harmless below, except to constant evaluation.
    if (std::is_constant_evaluated()) x = select(magnitude(x) > 20, times_sign(Pack(20), x), x);
    // A rational function that passes 1 near x = 9 and keeps growing, so one comparison saturates it. That runs
    // beside the division, and a NaN fails it.
    // The constant is too small to matter, and keeps the powers of a tiny x from being denormal.
    const Pack square = fma(x, x, 2e-8);
    const Pack numerator = fma(x * square, polynomial<tanh_numerator>(square), x);
    const Pack denominator = polynomial<tanh_denominator>(square);
    return select(magnitude(numerator) >= denominator, times_sign(Pack(1), x), numerator / denominator);
  } else {
    const Pack expm1 = expm1_of_negative(-2 * select(magnitude(x) > 20, 20, magnitude(x)));
    return times_sign(magnitude(expm1 / (expm1 + 2)), x);
  }
}

/// 1 / (1 + exp(-x))
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack sigmoid(Pack x) {
  const Pack decay = exp_of_negative(-magnitude(x));
  return select(x >= 0, 1, decay) / (decay + 1);
}

/// log(1 + exp(x))
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack softplus(Pack x) {
  return select(x <= 0, 0, x) + log1p_of_fraction(exp_of_negative(-magnitude(x)));
}

template <class T>
inline constexpr auto normal_tail = kernels::by_precision<T>(
    std::array{0.18882129, 0.1519743, 0.0967837636, 0.0466274512, 0.0151081511, 0.00189897408, -0.000917243031,
               -0.000409134013, 0.000112440375},
    std::array{0.18882128260393788,    0.15197416049297294,     0.096784350185554716,    0.046630464489923543,
               0.015099143722674867,   0.0018850472413982648,   -0.0008699230905606333,  -0.0004077046104725899,
               3.3336063504762281e-05, 5.7773704579844051e-05,  -4.7696663291533941e-07, -8.7860452894402434e-06,
               1.7875139898040247e-07, 1.479723182940809e-06,   -1.56283026011967e-07,   -2.549512129533793e-07,
               6.592062144101906e-08,  3.8565801341927688e-08,  -1.9095205133726126e-08, -3.6446483367591153e-09,
               3.4810059983754273e-09, -1.8173863697566614e-11, -2.4133563550571265e-10});

/// exp(-x^2 / 2)
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack bell(Pack x) {
  return exp_of_negative(x * x * -0.5);
}

/// The standard normal distribution function, from a fit of its tail that keeps small results accurate.
template <AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack normal_cdf(Pack x) {
  const Pack t = 4 / (magnitude(x) + 4);
  const Pack tail = bell(x) * (t * polynomial<normal_tail<typename Pack::value_type>>(fma(t, 2, -1)));
  return select(x > 0, 1 - tail, tail);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
