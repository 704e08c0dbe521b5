// softmax and log_softmax.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/kernels/softmax.hpp"
#include "constgrad/ops/elementary.hpp"
#include "constgrad/ops/reduction.hpp"
#include "constgrad/ops/reshape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

/// An operation on each row, that is along the last axis.
struct RowWise {
  static constexpr OpTraits traits{.reads_operands = false, .writes_once = true};

  template <class S>
  static constexpr auto shape(S x) {
    if constexpr (S::rank == 0) {
      return detail::AxisMistake<S, -1>{};
    } else {
      return x;
    }
  }

  template <class X>
  static constexpr Axes axes(X /*x*/) {
    return Axes::leading(X::rank - 1);
  }

  template <class X>
  static constexpr std::size_t length = X::Shape::extent(-1);

  static constexpr auto below_peak(auto x) { return x - constgrad::max<-1, keep_axis>(constgrad::stop_gradient(x)); }

  /// Calls `body(start)` for each row.
  template <class X>
  CONSTGRAD_INLINE static constexpr void for_each_row(auto body) {
    kernels::repeat<X::size() / length<X>>([&](std::size_t row) { body(row * length<X>); });
  }
};

struct Softmax : RowWise {
  static constexpr std::string_view name = "softmax";
  static constexpr auto plain(auto x) {
    const auto weights = constgrad::exp(below_peak(x));
    return weights / constgrad::sum<-1, keep_axis>(weights);
  }

  template <class X>
  static constexpr void forward(auto y, X x) {
    for_each_row<X>([&](std::size_t row) { kernels::softmax<length<X>>(y.data() + row, x.data() + row); });
  }
  template <class Y>
  static constexpr void backward(Y dy, Y y, auto /*x*/, auto dx) {
    for_each_row<Y>([&](std::size_t row) {
      kernels::softmax_gradient<length<Y>, decltype(dx)::mode>(dx.data() + row, dy.data() + row, y.data() + row);
    });
  }
};

struct LogSoftmax : RowWise {
  static constexpr std::string_view name = "log_softmax";
  static constexpr auto plain(auto x) {
    const auto shifted = below_peak(x);
    return shifted - constgrad::log(constgrad::sum<-1, keep_axis>(constgrad::exp(shifted)));
  }

  template <class X>
  static constexpr void forward(auto y, X x) {
    using T = typename X::value_type;
    for_each_row<X>([&](std::size_t row) {
      const T peak = kernels::peak<length<X>>(x.data() + row);
      const T excess = kernels::log(simd::Pack<T, 1>(kernels::sum_of_exp<length<X>>(x.data() + row, peak))).raw;
      kernels::for_each_pack<T, length<X>>([&](auto lanes, std::size_t i) {
        lanes.store(y.data() + row + i, hidden(lanes.load(x.data() + row + i) - peak) - excess);
      });
    });
  }
  /// dx = dy - softmax(x) sum(dy)
  template <class Y>
  static constexpr void backward(Y dy, Y y, auto /*x*/, auto dx) {
    using T = typename Y::value_type;
    for_each_row<Y>([&](std::size_t row) {
      const T total = kernels::sum<length<Y>>(dy.data() + row);
      kernels::for_each_pack<T, length<Y>>([&](auto lanes, std::size_t i) {
        const auto probability = kernels::exp_of_negative(lanes.load(y.data() + row + i));
        dx.add(lanes, row + i, fma(probability, -total, lanes.load(dy.data() + row + i)));
      });
    });
  }
};

}  // namespace op

namespace detail {

/// A row-wise operation along any axis.
template <class Op, int Axis, class X>
constexpr auto along(const X& x) {
  if constexpr (Axis == -1 || Axis + 1 == static_cast<int>(ShapeOf<X>::rank)) {
    return constgrad::apply<Op>(x);
  } else {
    return constgrad::transpose<Axis, -1>(constgrad::apply<Op>(constgrad::transpose<Axis, -1>(x)));
  }
}

}  // namespace detail

template <int Axis = -1>
constexpr auto softmax(const TensorLike auto& x) {
  return detail::along<op::Softmax, Axis>(x);
}
template <int Axis = -1>
constexpr auto log_softmax(const TensorLike auto& x) {
  return detail::along<op::LogSoftmax, Axis>(x);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
