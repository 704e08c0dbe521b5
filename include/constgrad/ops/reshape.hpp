// Changes of shape: reshape and transpose.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/kernels/copy.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

/// The traits of an operation that only moves numbers.
inline constexpr OpTraits moves{.reads_operands = false,
                                .reads_result = false,
                                .accepts_integers = true,
                                .writes_once = true,
                                .addends = all_operands};

/// Exchanges two axes.
template <int First, int Second>
struct Transpose {
  static constexpr std::string_view name = "transpose";
  static constexpr std::array details{First, Second};
  static constexpr OpTraits traits = moves;

  template <class S>
  static constexpr auto shape(S /*x*/) {
    if constexpr (!detail::has_axis<S, First> || !detail::has_axis<S, Second>) {
      return detail::AxisMistake<S, detail::has_axis<S, First> ? Second : First>{};
    } else {
      return detail::Replaced<detail::Replaced<S, First, S::extent(Second)>, Second, S::extent(First)>{};
    }
  }
  template <class S>
  static constexpr Axes axes(S /*x*/) {
    constexpr int first = static_cast<int>(detail::Around<S, First>::position);
    constexpr int second = static_cast<int>(detail::Around<S, Second>::position);
    Axes rule;
    for (int axis = 0; axis < static_cast<int>(S::rank); ++axis)
      rule.keep(axis == first ? second : axis == second ? first : axis, {axis});
    return rule;
  }

  static constexpr void forward(auto y, auto x) {
    exchange<Write::store, typename decltype(y)::value_type>(y.data(), x);
  }
  static constexpr void backward(auto dy, auto /*y*/, auto /*x*/, auto dx) {
    exchange<decltype(dx)::mode, typename decltype(dy)::value_type>(dx.data(), dy);
  }

 private:
  /// [outer, rows, between, columns, inner] -> [outer, columns, between, rows, inner]
  template <Write Mode, class T, class X>
  CONSTGRAD_INLINE static constexpr void exchange(auto* y, X x) {
    using A = detail::Around<typename X::Shape, First>;
    using B = detail::Around<typename X::Shape, Second>;
    using Rows = std::conditional_t<(A::position < B::position), A, B>;
    using Columns = std::conditional_t<(A::position < B::position), B, A>;
    if constexpr (A::position == B::position) {
      kernels::copy<T, kernels::Block{1, X::size()}, Mode>(y, x.data());
    } else {
      constexpr std::size_t inner = Columns::inner;
      constexpr std::size_t between = Rows::inner / (Columns::extent * inner);
      constexpr std::size_t column_stride = between * Rows::extent * inner;
      kernels::repeat<Rows::outer * between>([&](std::size_t n) {
        const std::size_t start = n / between * Rows::extent * Rows::inner;
        const auto* from = x.data() + start + (n % between * Columns::extent * inner);
        auto* to = y + start + (n % between * Rows::extent * inner);
        if constexpr (inner == 1) {
          kernels::transpose<T, kernels::Block{Rows::extent, Columns::extent, Rows::inner, column_stride}, Mode>(to,
                                                                                                                 from);
        } else {
          kernels::repeat<Rows::extent>([&](std::size_t i) {
            kernels::copy<T, kernels::Block{Columns::extent, inner, inner, column_stride}, Mode>(
                to + (i * inner), from + (i * Rows::inner));
          });
        }
      });
    }
  }
};

}  // namespace op

/// The same elements under another shape. In a traced function this costs nothing.
template <std::size_t... Sizes, Operand X>
constexpr auto reshape([[maybe_unused]] const X& x) {
  if constexpr (Shape<Sizes...>::size != ShapeOf<X>::size || std::is_same_v<X, Invalid>) {
    return reject<mistake::Reshape<typename ShapeOf<X>::template as<given>, target<Sizes...>>, X>();
  } else if constexpr (Traced<X>) {
    return Value<typename X::value_type, Sizes...>(x.traced().cut());
  } else if constexpr (!Data<X>) {
    return constgrad::reshape<Sizes...>(constgrad::view<1>(&x));
  } else if constexpr (sizeof...(Sizes) == 0) {
    return *x.data();
  } else if constexpr (X::size() * sizeof(typename X::value_type) > max_stack_bytes) {
    return constgrad::reject<
        mistake::EagerBytes<limit<max_stack_bytes>, given<X::size() * sizeof(typename X::value_type)>>>();
  } else {
    return Tensor<typename X::value_type, Sizes...>(constgrad::view<Sizes...>(x.data()));
  }
}

/// The same, with the sizes as a `Shape`.
template <std::size_t... Sizes>
constexpr auto reshape(const Operand auto& x, Shape<Sizes...> /*shape*/) {
  return constgrad::reshape<Sizes...>(x);
}

/// Joins the axes from `First` on into one. Unlike `reshape`, it need not know the size of a batch.
template <int First, TensorLike X>
constexpr auto flatten([[maybe_unused]] const X& x) {
  using S = ShapeOf<X>;
  if constexpr (!detail::has_axis<S, First>) {
    return reject<detail::AxisMistake<S, First>, X>();
  } else {
    constexpr std::size_t position = detail::Around<S, First>::position;
    return constgrad::reshape(x, detail::Spliced<S, position, S::rank, S::product(position)>{});
  }
}

/// Exchanges two axes; by default the last two.
template <int First = -2, int Second = -1>
constexpr auto transpose(const TensorLike auto& x) {
  return constgrad::apply<op::Transpose<First, Second>>(x);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
