// Taking tensors apart and joining them: slice, x[i] and concat.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/expr/parts.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/ops/reshape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

template <int Axis, std::size_t Begin, std::size_t End, std::size_t Step>
struct Slice {
  static constexpr std::string_view name = "slice";
  static constexpr std::array<long, 4> details{Axis, Begin, End, Step};
  static constexpr OpTraits traits{
      .reads_operands = false, .reads_result = false, .accepts_integers = true, .addends = operands(0)};

  template <class S>
  static constexpr auto shape(S /*x*/) {
    if constexpr (!detail::has_axis<S, Axis>) {
      return detail::AxisMistake<S, Axis>{};
    } else if constexpr (Begin >= End || End > S::extent(Axis) || Step == 0) {
      return mistake::SliceBounds<axis<Axis>, limit<S::extent(Axis)>, range<Begin, End>>{};
    } else {
      return detail::Replaced<S, Axis, kernels::divide_up(End - Begin, Step)>{};
    }
  }
  template <class S>
  static constexpr Axes axes(S /*x*/) {
    return Axes::except(detail::Around<S, Axis>::position, S::rank);
  }

  template <class Y, class X>
  static constexpr void forward(Y y, X x) {
    using T = typename Y::value_type;
    using Split = detail::Around<typename X::Shape, Axis>;
    if constexpr (Split::outer == 1 && Step == 1 && Y::size() > 1 && X::size() <= 256 && Real<T> &&
                  std::is_same_v<T, typename X::value_type>) {
      if constexpr (simd::native_width<T> > 1) {
        if (!std::is_constant_evaluated())
          return kernels::extract<Begin * Split::inner, Y::size(), X::size()>(y.data(), x.data());
      }
    }
    for_each_run<decltype(x)>([&]<kernels::Block Runs>(std::size_t whole, std::size_t part) {
      kernels::copy<typename decltype(y)::value_type, Runs>(y.data() + part, x.data() + whole);
    });
  }
  static constexpr void backward(auto dy, auto /*y*/, auto x, auto dx) {
    for_each_run<decltype(x)>([&]<kernels::Block Runs>(std::size_t whole, std::size_t part) {
      kernels::copy<typename decltype(dy)::value_type, Runs.reversed(), Write::add>(dx.data() + whole,
                                                                                    dy.data() + part);
    });
  }

 private:
  template <class X>
  CONSTGRAD_INLINE static constexpr void for_each_run(auto body) {
    using Split = detail::Around<typename X::Shape, Axis>;
    constexpr std::size_t count = kernels::divide_up(End - Begin, Step);
    kernels::repeat<Split::outer>([&](std::size_t n) {
      body.template operator()<kernels::Block{count, Split::inner, Step * Split::inner}>(
          ((n * Split::extent) + Begin) * Split::inner, n * count * Split::inner);
    });
  }
};

template <int Axis>
struct Concat {
  static constexpr std::string_view name = "concat";
  static constexpr std::array details{Axis};
  static constexpr OpTraits traits = moves;

  template <class First, class... Rest>
  static constexpr auto shape(First /*first*/, Rest... /*rest*/) {
    if constexpr (!detail::has_axis<First, Axis>) {
      return detail::AxisMistake<First, Axis>{};
    } else if constexpr (!(joins<First, Rest>() && ...)) {
      return mistake::Concat<axis<Axis>, typename First::template as<left>, typename Rest::template as<right>...>{};
    } else {
      return detail::Replaced<First, Axis, (First::extent(Axis) + ... + Rest::extent(Axis))>{};
    }
  }
  template <class S>
  static constexpr Axes axes(S /*first*/, auto... rest) {
    return Axes::except(detail::Around<S, Axis>::position, S::rank, detail::first_operands(1 + sizeof...(rest)));
  }

  template <class Y, class... X>
  static constexpr void forward(Y y, X... x) {
    auto* next = y.data();
    ((kernels::copy<typename Y::value_type, part<Y, X>>(next, x.data()), next += part<Y, X>.columns), ...);
  }
  /// `rest` is the operands, then their sinks.
  template <class Y>
  static constexpr void backward(Y dy, Y /*y*/, auto... rest) {
    const auto* next = dy.data();
    const auto split = [&]<class X>([[maybe_unused]] X dx) {
      if constexpr (!Data<X>) {
        if constexpr (X::wanted) kernels::copy<typename Y::value_type, part<Y, X>.reversed(), X::mode>(dx.data(), next);
        next += part<Y, X>.columns;
      }
    };
    (split(rest), ...);
  }

 private:
  template <class A, class B>
  static constexpr bool joins() {
    if constexpr (A::rank == B::rank) return std::is_same_v<detail::Replaced<A, Axis>, detail::Replaced<B, Axis>>;
    return false;
  }

  template <class X>
  static constexpr std::size_t row_length = X::Shape::size / detail::Around<typename X::Shape, Axis>::outer;
  template <class Y, class X>
  static constexpr kernels::Block part{Y::size() / row_length<Y>, row_length<X>, row_length<X>, row_length<Y>};
};

}  // namespace op

namespace detail {

/// `take(x)`, which has the elements `Begin:End:Step` along an axis, as a part of `x`.
template <int Axis, std::size_t Begin, std::size_t End, std::size_t Step, class X, class Take>
constexpr decltype(auto) sliced(X&& x, Take take) {
  if constexpr (std::is_same_v<decltype(take(x)), Invalid>) {
    return take(x);
  } else {
    using Split = Around<ShapeOf<X>, Axis>;
    constexpr Placement where{Split::inner, kernels::divide_up(End - Begin, Step), Step * Split::inner,
                              Split::extent * Split::inner};
    return detail::part_of<where>(static_cast<X&&>(x), Begin * Split::inner, take);
  }
}

}  // namespace detail

// Each of these three gives a copy. If `x` is a variable or a writable view, assigning to the call writes to `x`.

/// NumPy's `Begin:End:Step` along one axis.
template <int Axis, std::size_t Begin, std::size_t End, std::size_t Step = 1, class X>
  requires TensorLike<std::remove_cvref_t<X>>
constexpr decltype(auto) slice(X&& x) {
  using Op = op::Slice<Axis, Begin, End, Step>;
  using Result = decltype(Op::shape(ShapeOf<X>{}));
  if constexpr (!is_shape<Result>) {
    return constgrad::reject<Result, std::remove_cvref_t<X>>();
  } else {
    return detail::sliced<Axis, Begin, End, Step>(static_cast<X&&>(x),
                                                  [](const auto& whole) { return constgrad::apply<Op>(whole); });
  }
}

/// Item `Index` along an axis, without that axis.
template <int Axis, std::size_t Index, class X>
  requires TensorLike<std::remove_cvref_t<X>>
constexpr decltype(auto) item(X&& x) {
  if constexpr (std::is_same_v<decltype(constgrad::slice<Axis, Index, Index + 1>(std::as_const(x))), Invalid>) {
    return constgrad::slice<Axis, Index, Index + 1>(std::as_const(x));
  } else {
    return detail::sliced<Axis, Index, Index + 1, 1>(static_cast<X&&>(x), [](const auto& whole) {
      return constgrad::reshape(constgrad::slice<Axis, Index, Index + 1>(whole), detail::Replaced<ShapeOf<X>, Axis>{});
    });
  }
}

/// Part `Index` of `Count` equal parts along an axis.
template <std::size_t Index, std::size_t Count, int Axis = -1, class X>
  requires(Index < Count) && TensorLike<std::remove_cvref_t<X>>
constexpr decltype(auto) part(X&& x) {
  constexpr std::size_t extent = ShapeOf<X>::extent(Axis);
  if constexpr (Count == 1 && !detail::HasWritableParts<X>) {
    return std::remove_cvref_t<X>(x);
  } else if constexpr (extent % Count != 0) {
    return constgrad::reject<mistake::Reshape<typename ShapeOf<X>::template as<given>, target<Count, extent / Count>>,
                             std::remove_cvref_t<X>>();
  } else {
    return constgrad::slice<Axis, Index * extent / Count, (Index + 1) * extent / Count>(static_cast<X&&>(x));
  }
}

/// Joins up to 64 tensors along an axis that they all have.
template <int Axis = 0, TensorLike... X>
  requires(sizeof...(X) >= 1 && sizeof...(X) <= 64)
constexpr auto concat(const X&... x) {
  return constgrad::apply<op::Concat<Axis>>(x...);
}

/// Joins operands of one shape along a new first axis; scalars become a vector.
template <Operand... X>
constexpr auto stack(const X&... x) {
  return constgrad::concat<0>(constgrad::reshape(x, detail::Spliced<ShapeOf<X>, 0, 0, 1>{})...);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
