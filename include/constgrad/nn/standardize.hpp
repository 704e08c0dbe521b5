// Input standardisation that is stored with the model.
#pragma once

#include <cstddef>
#include <span>

#include "constgrad/core/input_error.hpp"
#include "constgrad/nn/module.hpp"
#include "constgrad/ops/elementary.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/reduction.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// (x - mean) / std for each feature: [..., Width] -> [..., Width]. A feature whose `std` is 0 is not scaled, so the
/// layer changes nothing until it has measured some data.
template <std::size_t Width, Real T = float>
struct Standardize : Module<Standardize<Width, T>> {
  BOOST_HANA_DEFINE_STRUCT(Standardize, (Buffer<T, Width>, mean), (Buffer<T, Width>, std));
  static constexpr std::size_t input_width = Width;

  template <class X>
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const X& x) const {
    if constexpr (detail::width_of<X> == Width) {
      return (x - mean) * (1 / constgrad::where(std > 0, std, 1));
    } else {
      return reject<detail::WidthMistake<Width, X>, X>();
    }
  }

  /// Takes the mean and the population standard deviation of rows of `Width` numbers, by Welford's method.
  constexpr void measure(std::span<const T> rows) {
    const auto count = static_cast<double>(detail::whole_rows(rows.size(), Width));
    if (count == 0) detail::reject_input("constgrad: Standardize was given no rows");
    for (std::size_t start = 0; start < rows.size(); start += Width) {
      const auto share = [&](auto lanes, std::size_t i) {
        return simd::magnitude(lanes.load(&rows[start + i])) * (T{1} / Width);
      };
      const double most = static_cast<double>(kernels::reduce<T, Width>(share)) * Width;
      // This bounds each sum of squares, so nothing fails after the first feature has been written.
      if (!simd::is_finite(4 * count * most * most))
        detail::reject_input("constgrad: Standardize was given numbers that are not finite");
    }

    // A block of features at a time, so that the stack does not grow with the width.
    kernels::for_each_block<Width, 128>([&]<std::size_t Count>(kernels::Constant<Count>, std::size_t first) {
      Tensor<double, Count> means;
      Tensor<double, Count> squares;
      double seen = 0;
      for (std::size_t start = first; start < rows.size(); start += Width) {
        const Tensor<double, Count> x(constgrad::view<Count>(&rows[start]));
        const auto step = x - means;
        means += step / ++seen;
        squares += step * (x - means);
      }
      constgrad::view<Count>(&mean.at(first)) = Tensor<T, Count>(means);
      constgrad::view<Count>(&std.at(first)) = Tensor<T, Count>(constgrad::sqrt(squares / count));
    });
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
