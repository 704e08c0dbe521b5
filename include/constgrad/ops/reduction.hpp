// sum, mean and max, of everything or along an axis.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/ops/arithmetic.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/reshape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// As a template argument of a reduction, leaves the axis in place with size 1, ready to broadcast.
inline constexpr bool keep_axis = true;

namespace op {

template <int Axis, bool Keep>
struct Reduction {
  static constexpr std::array details{Axis};

  template <class S>
  static constexpr auto shape(S /*x*/) {
    if constexpr (!detail::has_axis<S, Axis>) {
      return detail::AxisMistake<S, Axis>{};
    } else if constexpr (Keep) {
      return detail::Replaced<S, Axis, 1>{};
    } else {
      return detail::Replaced<S, Axis>{};
    }
  }

 protected:
  template <class S>
  static constexpr int reduced = static_cast<int>(detail::Around<S, Axis>::position);

  template <class S>
  static constexpr Axes other_axes() {
    Axes rule;
    for (int axis = 0; axis < static_cast<int>(S::rank); ++axis) {
      if (axis != reduced<S>) rule.keep(Keep || axis < reduced<S> ? axis : axis - 1, {axis});
    }
    return rule;
  }

  template <class X>
  using Split = detail::Around<typename X::Shape, Axis>;

  /// y = `term(lanes, position in x, spread)`, combined along the axis. `spread(z)` loads the matching part of a tensor
  /// `z` that is shaped like y.
  template <class X, class Combine = kernels::Plus, class T>
  CONSTGRAD_INLINE static constexpr void gather(T* y, auto term) {
    using S = Split<X>;
    kernels::repeat<S::outer>([&](std::size_t n) {
      kernels::reduce_rows<S::extent, S::inner, Write::store, Combine>(
          y + (n * S::inner), [&](auto lanes, std::size_t i) CONSTGRAD_LAMBDA {
            return term(lanes, (n * S::extent * S::inner) + i, spreader<S>(lanes, (n * S::inner) + (i % S::inner)));
          });
    });
  }

  /// Calls `body(lanes, position in x, spread)` over all of x.
  template <class X>
  CONSTGRAD_INLINE static constexpr void scatter(auto body) {
    using S = Split<X>;
    constexpr std::size_t length = S::inner == 1 ? S::extent : S::inner;
    kernels::repeat<X::size() / length>([&](std::size_t row) {
      kernels::for_each_pack<typename X::value_type, length>([&](auto lanes, std::size_t i) {
        body(lanes, (row * length) + i, spreader<S>(lanes, S::inner == 1 ? row : (row / S::extent * S::inner) + i));
      });
    });
  }

 private:
  template <class S, class Lanes>
  CONSTGRAD_INLINE static constexpr auto spreader(Lanes /*lanes*/, std::size_t position) {
    return [position](const auto* z) CONSTGRAD_LAMBDA -> typename Lanes::Pack {
      if constexpr (S::inner == 1) {
        return z[position];
      } else {
        return Lanes::load(z + position);
      }
    };
  }
};

template <int Axis, bool Keep>
struct Sum : Reduction<Axis, Keep> {
  static constexpr std::string_view name = "sum";
  static constexpr OpTraits traits{
      .reads_operands = false, .reads_result = false, .writes_once = true, .addends = operands(0)};

  template <class S>
  static constexpr Axes axes(S /*x*/) {
    return Sum::template other_axes<S>().sum({Sum::template reduced<S>});
  }

  template <class X>
  static constexpr void forward(auto y, X x) {
    Sum::template gather<X>(y.data(),
                            [&](auto lanes, std::size_t i, auto /*spread*/) { return lanes.load(x.data() + i); });
  }
  template <class X>
  static constexpr void backward(auto dy, auto /*y*/, X /*x*/, auto dx) {
    Sum::template scatter<X>([&](auto lanes, std::size_t i, auto spread) { dx.add(lanes, i, spread(dy.data())); });
  }
};

/// Equal maxima share the gradient, as in PyTorch's `amax`.
template <int Axis, bool Keep>
struct Max : Reduction<Axis, Keep> {
  static constexpr std::string_view name = "max";
  static constexpr OpTraits traits{.writes_once = true};

  template <class S>
  static constexpr Axes axes(S /*x*/) {
    return Max::template other_axes<S>().maximum(Max::template reduced<S>);
  }

  template <class S>
  static constexpr auto saved(S x) {
    return Max::shape(x);
  }

  template <class X>
  static constexpr void forward(auto y, auto ties, X x) {
    Max::template gather<X, KeepingNaN>(
        y.data(), [&](auto lanes, std::size_t i, auto /*spread*/) { return lanes.load(x.data() + i); });
    Max::template gather<X>(ties.data(), [&](auto lanes, std::size_t i, auto spread) {
      const auto peak = spread(y.data());
      return select(is_nan(peak), peak, Equal::value(lanes.load(x.data() + i), peak));
    });
  }
  template <class X>
  static constexpr void backward(auto dy, auto y, auto ties, X x, auto dx) {
    Max::template scatter<X>([&](auto lanes, std::size_t i, auto spread) {
      dx.add(lanes, i, select(lanes.load(x.data() + i) < spread(y.data()), 0, spread(dy.data()) / spread(ties.data())));
    });
  }

  /// The mean of the largest elements; choosing them has no derivative.
  static constexpr auto plain(auto x) {
    const auto chosen = constgrad::equal(x, constgrad::apply<Max<Axis, true>>(constgrad::stop_gradient(x)));
    return constgrad::apply<Sum<Axis, Keep>>(constgrad::where(chosen, x, 0)) /
           constgrad::apply<Sum<Axis, Keep>>(chosen);
  }

 private:
  struct KeepingNaN : kernels::Larger {
    constexpr auto operator()(auto a, auto b) const { return Maximum::value(a, b); }
  };
};

}  // namespace op

template <int Axis, bool Keep = false>
constexpr auto sum(const TensorLike auto& x) {
  return constgrad::apply<op::Sum<Axis, Keep>>(x);
}
template <int Axis, bool Keep = false>
constexpr auto max(const TensorLike auto& x) {
  return constgrad::apply<op::Max<Axis, Keep>>(x);
}
template <int Axis, bool Keep = false, TensorLike X>
constexpr auto mean(const X& x) {
  return constgrad::sum<Axis, Keep>(x) / ShapeOf<X>::extent(Axis);
}

namespace detail {

/// All elements as a vector; data is viewed, not copied.
template <class X>
constexpr auto flattened(const X& x) {
  if constexpr (Data<X>) {
    return constgrad::view<X::size()>(x.data());
  } else {
    return constgrad::reshape<ShapeOf<X>::size>(x);
  }
}

}  // namespace detail

constexpr auto sum(const Operand auto& x) { return constgrad::sum<0>(detail::flattened(x)); }
constexpr auto max(const Operand auto& x) { return constgrad::max<0>(detail::flattened(x)); }
constexpr auto mean(const Operand auto& x) { return constgrad::mean<0>(detail::flattened(x)); }

/// `x` repeated to a shape that it broadcasts to.
template <AnyShape To, TensorLike X>
constexpr auto broadcast_to([[maybe_unused]] const X& x) {
  if constexpr (!std::is_same_v<decltype(detail::broadcast(To{}, ShapeOf<X>{})), To> || std::is_same_v<X, Invalid>) {
    return reject<mistake::Broadcast<typename ShapeOf<X>::template as<given>, typename To::template as<target>>, X>();
  } else if constexpr (Traced<X>) {
    return constgrad::named(x + typename To::template of<Value, typename X::value_type>(0));
  } else {
    return x + typename To::template of<Tensor, typename X::value_type>{};
  }
}

/// The same, to the shape of `other`.
template <TensorLike Other>
constexpr auto broadcast_like(const TensorLike auto& x, const Other& /*other*/) {
  if constexpr (std::is_same_v<Other, Invalid>) {
    return Invalid{};
  } else {
    return constgrad::broadcast_to<ShapeOf<Other>>(x);
  }
}

namespace detail {

/// For derivatives, whose shapes are known to fit.
template <AnyShape To, Traced X>
constexpr auto spread_to(const X& x) {
  if constexpr (ShapeOf<X>::size == To::size) {
    return constgrad::reshape(x, To{});
  } else {
    return constgrad::broadcast_to<To>(x);
  }
}

/// The reverse: `x` summed over the axes along which `To` broadcasts to it.
template <AnyShape To, int Axis = -1, Traced X>
constexpr auto sum_to(const X& x) {
  if constexpr (ShapeOf<X>::size == To::size) {
    return constgrad::reshape(x, To{});
  } else if constexpr (To::extent(Axis) == ShapeOf<X>::extent(Axis)) {
    return detail::sum_to<To, Axis - 1>(x);
  } else {
    return detail::sum_to<To, Axis - 1>(constgrad::sum<Axis, keep_axis>(x));
  }
}

}  // namespace detail

/// The row-major position of the first largest element. As in PyTorch, a NaN counts as the largest.
template <Data X>
constexpr std::size_t argmax(const X& x) {
  std::size_t best = 0;
  for (std::size_t i = 0; i < X::size(); ++i) {
    if (x[i] <= x[best]) continue;
    best = i;
    if constexpr (Real<typename X::value_type>) {
      if (simd::is_nan(simd::Pack<typename X::value_type, 1>(x[i])).raw) break;
    }
  }
  return best;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
