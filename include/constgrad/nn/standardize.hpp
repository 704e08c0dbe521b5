// Input standardisation that is stored with the model.
#pragma once

#include <cstddef>
#include <span>

#include "constgrad/core/input_error.hpp"
#include "constgrad/nn/module.hpp"
#include "constgrad/ops/elementary.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/reduction.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {

/// (x - mean) / std for each feature: [..., Width] -> [..., Width]. A feature whose `std` is 0 is not scaled, so the
/// layer changes nothing until it has measured some data.
template <std::size_t Width, Real T = float>
struct Standardize : Module<Standardize<Width, T>> {
  BOOST_HANA_DEFINE_STRUCT(Standardize, (Buffer<T, Width>, mean), (Buffer<T, Width>, std));
  static constexpr std::size_t input_width = Width;

  template <class X>
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const X& x) const {
    if constexpr (detail::width_of<X> == Width) {
      return (x - mean) * (1 / where(std > 0, std, 1));
    } else {
      return reject<detail::WidthMistake<Width, X>, X>();
    }
  }

  /// Takes the mean and the population standard deviation of rows of `Width` numbers, by Welford's method.
  constexpr void measure(std::span<const T> rows) {
    if (detail::whole_rows(rows.size(), Width) == 0) detail::reject_input("constgrad: Standardize was given no rows");
    Tensor<double, Width> means;
    Tensor<double, Width> squares;
    double count = 0;
    for (std::size_t start = 0; start < rows.size(); start += Width) {
      const Tensor<double, Width> x(view<Width>(&rows[start]));
      const auto step = x - means;
      means += step / ++count;
      squares += step * (x - means);
    }
    if (!simd::is_finite(sum(squares)))
      detail::reject_input("constgrad: Standardize was given numbers that are not finite");
    mean = Tensor<T, Width>(means);
    std = Tensor<T, Width>(constgrad::sqrt(squares / count));
  }
};

}  // namespace constgrad::inline CONSTGRAD_TARGET
