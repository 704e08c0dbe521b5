// The windows of a one-dimensional convolution, as rows for a matrix product.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/kernels/copy.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::op {

struct Windows {
  std::size_t taps;
  std::size_t stride;
  std::size_t dilation;
  std::size_t zeros_before;
  std::size_t zeros_after;

  [[nodiscard]] constexpr std::size_t span() const { return (dilation * (taps - 1)) + 1; }
  [[nodiscard]] constexpr std::size_t count(std::size_t length) const {
    return ((zeros_before + length + zeros_after - span()) / stride) + 1;
  }
};

/// [..., Channels, Time] -> [..., Channels * taps, windows]. Time stays the last axis, so rows are copied whole.
template <Windows W>
struct Unfold {
  static constexpr std::string_view name = "unfold";
  static constexpr OpTraits traits{.reads_operands = false, .reads_result = false, .addends = operands(0)};

  template <class S>
  static constexpr auto shape(S /*x*/) {
    if constexpr (W.zeros_before + S::extent(-1) + W.zeros_after < W.span()) {
      return mistake::ShortSequence<expected<W.span() - W.zeros_before - W.zeros_after>, given<S::extent(-1)>>{};
    } else {
      return detail::Spliced<S, S::rank - 2, S::rank, S::extent(-2) * W.taps, W.count(S::extent(-1))>{};
    }
  }

  template <class X>
  static constexpr Axes axes(X /*x*/) {
    return Axes::leading(X::rank - 2);
  }

  template <class Y, class X>
  static constexpr void forward(Y y, X x) {
    using T = typename Y::value_type;
    if constexpr (W.zeros_before + W.zeros_after > 0) kernels::fill<Y::size()>(y.data(), T{0});
    for_each_run<X>(
        [&]<kernels::Block Run>(std::size_t in_y, std::size_t in_x) { kernels::copy<T, Run>(&y[in_y], &x[in_x]); });
  }
  template <class Y, class X>
  static constexpr void backward(Y dy, Y /*y*/, X /*x*/, auto dx) {
    for_each_run<X>([&]<kernels::Block Run>(std::size_t in_y, std::size_t in_x) {
      kernels::copy<typename Y::value_type, Run.reversed(), Write::add>(dx.data() + in_x, &dy[in_y]);
    });
  }

 private:
  /// For each channel and tap, the windows in which the tap is not on padding.
  template <class X, std::size_t Tap = 0>
  CONSTGRAD_INLINE static constexpr void for_each_run(auto body) {
    constexpr std::size_t length = detail::width_of<X>;
    constexpr std::size_t windows = W.count(length);
    constexpr std::size_t reach = Tap * W.dilation;
    constexpr std::size_t first = reach >= W.zeros_before ? 0 : kernels::divide_up(W.zeros_before - reach, W.stride);
    constexpr std::size_t end =
        reach >= W.zeros_before + length
            ? 0
            : kernels::smaller(windows, kernels::divide_up(W.zeros_before + length - reach, W.stride));
    if constexpr (first < end) {
      for (std::size_t channel = 0; channel < X::size() / length; ++channel) {
        body.template operator()<kernels::Block{end - first, 1, W.stride, 1}>(
            (((channel * W.taps) + Tap) * windows) + first,
            (channel * length) + (first * W.stride) + reach - W.zeros_before);
      }
    }
    if constexpr (Tap + 1 < W.taps) for_each_run<X, Tap + 1>(body);
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::op
