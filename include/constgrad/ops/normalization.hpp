// Layer and RMS normalisation along the last axis.
#pragma once

#include <concepts>
#include <cstddef>
#include <limits>
#include <string_view>

#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/kernels/long_sum.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/ops/elementary.hpp"
#include "constgrad/ops/reduction.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

/// weight (x - mean) / sqrt(variance + epsilon) + bias. Without a bias, the mean is taken as zero: RMS normalisation.
struct Normalize {
  static constexpr std::string_view name = "normalize";
  static constexpr OpTraits traits{
      .reads_result = false, .writes_once = true, .fixed_operands = operands(1), .scratches = true};

  template <class X, std::size_t Width, std::same_as<Shape<Width>>... Bias>
  static constexpr auto shape(X x, Shape<> /*epsilon*/, Shape<Width> /*weight*/, Bias... /*bias*/) {
    if constexpr (X::rank == 0 || X::extent(-1) != Width) {
      return mistake::InputWidth<expected<Width>, given<X::rank == 0 ? 0 : X::extent(-1)>>{};
    } else {
      return x;
    }
  }
  template <class X>
  static constexpr Axes axes(X /*x*/, auto... /*others*/) {
    return Axes::leading(X::rank - 1);
  }

  /// Each row's mean, and its inverse deviation.
  template <class X>
  static constexpr auto saved(X /*x*/, auto... /*others*/) {
    return Shape<2, X::size / X::extent(-1)>{};
  }

  /// The gradient of the weight.
  template <OperandSet Wanted, class X>
  static constexpr std::size_t scratch(X /*x*/, auto... /*others*/) {
    return Wanted == 0 ? 0 : X::extent(-1) + RowSum<X>::scratch_size;
  }

  template <class X>
  static constexpr auto plain(X x, auto epsilon, auto weight, auto... bias) {
    if constexpr (sizeof...(bias) > 0) x = x - constgrad::mean<-1, keep_axis>(x);
    return ((x / constgrad::sqrt(constgrad::mean<-1, keep_axis>(constgrad::square(x)) + epsilon) * weight) + ... +
            bias);
  }

  /// The variance is taken around the mean, since E[x^2] - E[x]^2 cancels. Short loops over a block of rows let the
  /// processor overlap their chains, and the roots be taken a pack at a time.
  template <class X, class... Bias>
  static constexpr void forward(auto y, auto saved, auto* /*scratch*/, X x, auto epsilon, auto weight, Bias... bias) {
    using T = typename X::value_type;
    constexpr std::size_t width = detail::width_of<X>;
    constexpr std::size_t rows = X::size() / width;
    kernels::for_each_block<rows, 16>([&]<std::size_t Count>(kernels::Constant<Count>, std::size_t first) {
      T* const means = &saved[first];
      T* const scales = &saved[rows + first];
      const auto centred = [&](auto lanes, std::size_t row, std::size_t i) CONSTGRAD_LAMBDA {
        return hidden(lanes.load(&x[((first + row) * width) + i]) - means[row]);
      };
      for (std::size_t row = 0; row < Count; ++row)
        means[row] = sizeof...(bias) == 0 ? 0 : kernels::sum<width>(&x[(first + row) * width]) / width;
      for (std::size_t row = 0; row < Count; ++row) {
        scales[row] =
            kernels::reduce<T, width>([&](auto lanes, std::size_t i) { return Square::value(centred(lanes, row, i)); });
      }
      kernels::for_each_pack<T, Count>([&](auto lanes, std::size_t row) {
        lanes.store(scales + row, 1 / square_root(fma(lanes.load(scales + row), T{1} / width, epsilon[0])));
      });
      for (std::size_t row = 0; row < Count; ++row) {
        kernels::for_each_pack<T, width>([&](auto lanes, std::size_t i) {
          lanes.store(&y[((first + row) * width) + i],
                      ((centred(lanes, row, i) * scales[row] * lanes.load(&weight[i])) + ... + lanes.load(&bias[i])));
        });
      }
    });
  }

  template <class X>
  static constexpr void backward(auto dy, auto /*y*/, auto saved, auto* scratch, X x, auto /*epsilon*/, auto weight,
                                 auto dx, auto /*none*/, auto dweight) {
    differentiate<false>(dy, saved, scratch, x, weight, dx, dweight);
  }
  // nvcc 13 crashes if more of these are `auto`.
  template <class X, class Weight, class Sink>
  static constexpr void backward(auto dy, auto /*y*/, auto saved, auto* scratch, X x, auto /*epsilon*/, Weight weight,
                                 auto /*bias*/, auto dx, auto /*none*/, auto dweight, [[maybe_unused]] Sink dbias) {
    differentiate<true>(dy, saved, scratch, x, weight, dx, dweight);
    constexpr std::size_t width = detail::width_of<X>;
    if constexpr (Sink::wanted) kernels::sum_rows<X::size() / width, width, Sink::mode>(dbias.data(), dy.data());
  }

 private:
  template <class S>
  using RowSum = kernels::LongSum<S::extent(-1), S::size / S::extent(-1)>;

  /// With g = dy weight and n the normalised x: dx = (g - mean(g) - n mean(g n)) / deviation.
  template <bool Centred, class X>
  CONSTGRAD_INLINE static constexpr void differentiate(auto dy, auto saved, auto* total, X x, auto weight, auto dx,
                                                       auto dweight) {
    using T = typename X::value_type;
    constexpr std::size_t width = detail::width_of<X>;
    constexpr std::size_t rows = X::size() / width;
    kernels::fill<width>(total, T{0});
    T* const sums = RowSum<ShapeOf<X>>::start(total, total + width);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t start = row * width;
      const T centre = saved[row];
      const T scale = saved[rows + row];
      const auto normal = [&](auto lanes, std::size_t i)
                              CONSTGRAD_LAMBDA { return hidden(lanes.load(&x[start + i]) - centre) * scale; };
      const auto g = [&](auto lanes, std::size_t i)
                         CONSTGRAD_LAMBDA { return lanes.load(&dy[start + i]) * lanes.load(&weight[i]); };
      const T shift = Centred ? kernels::reduce<T, width>(g) * (T{1} / width) : 0;
      const T stretch =
          kernels::reduce<T, width>([&](auto lanes, std::size_t i) { return g(lanes, i) * normal(lanes, i); }) *
          (T{1} / width);
      kernels::for_each_pack<T, width>([&](auto lanes, std::size_t i) {
        const auto n = normal(lanes, i);
        const auto slope = fma(n, -stretch, g(lanes, i) - shift) * scale;
        lanes.store(&sums[i], fma(lanes.load(&dy[start + i]), n, lanes.load(&sums[i])));
        dx.add(lanes, start + i, slope);
      });
      RowSum<ShapeOf<X>>::added(total, sums, row + 1);
    }
    kernels::for_each_pack<T, width>([&](auto lanes, std::size_t i) { dweight.add(lanes, i, lanes.load(total + i)); });
  }
};

}  // namespace op

constexpr auto layer_norm(const TensorLike auto& x, const TensorLike auto& weight, const TensorLike auto& bias,
                          double epsilon = 1e-5) {
  return constgrad::apply<op::Normalize>(x, epsilon, weight, bias);
}

/// As in PyTorch, the default epsilon is that of the number type.
template <TensorLike Weight>
constexpr auto rms_norm(const TensorLike auto& x, const Weight& weight,
                        double epsilon = static_cast<double>(
                            std::numeric_limits<detail::WithoutProbe<detail::ElementOf<Weight>>>::epsilon())) {
  return constgrad::apply<op::Normalize>(x, epsilon, weight);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
