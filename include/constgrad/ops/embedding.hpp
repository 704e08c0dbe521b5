// Looking rows up in a table, and the positions to look up.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/core/input_error.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/expr/parts.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/kernels/long_sum.hpp"
#include "constgrad/ops/integer_order.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace op {

/// [Rows, Width], [...] -> [..., Width]
struct Embedding {
  static constexpr std::string_view name = "embedding";
  static constexpr OpTraits traits{
      .reads_result = false, .unread_operands = operands(0), .addends = operands(0), .scratches = true};

  template <std::size_t Rows, std::size_t Width, class Indices>
  static constexpr detail::Appended<Indices, Width> shape(Shape<Rows, Width> /*table*/, Indices /*indices*/) {
    return {};
  }

  template <class Indices>
  static constexpr Axes axes(auto /*table*/, Indices /*indices*/) {
    return Axes::leading(Indices::rank, operands(1));
  }

  /// With this many indices, a row's gradient may be a long sum. Backward then carries each sum's rounding error along,
  /// by Kahan's method.
  template <class Indices>
  static constexpr bool compensates = Indices::size > 4096;

  template <OperandSet Wanted, class Table, class Indices>
  static constexpr std::size_t scratch(Table /*table*/, Indices /*indices*/) {
    return Wanted != 0 && compensates<Indices> ? Table::size : 0;
  }

  template <class T, std::size_t Rows, std::size_t Width>
  static constexpr void forward(auto y, T* /*scratch*/, TensorView<const T, Rows, Width> table, auto indices) {
    for (std::size_t i = 0; i < indices.size(); ++i) {
      kernels::copy<T, kernels::Block{1, Width}>(&y[i * Width],
                                                 &table[detail::checked_index("token", indices[i], Rows) * Width]);
    }
  }
  template <class T, std::size_t Rows, std::size_t Width, class Indices>
  static constexpr void backward(auto dy, auto /*y*/, [[maybe_unused]] T* errors,
                                 TensorView<const T, Rows, Width> /*table*/, Indices indices, auto dtable,
                                 auto /*none*/) {
    if constexpr (compensates<ShapeOf<Indices>>) kernels::fill<Rows * Width>(errors, T{0});
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const std::size_t row = static_cast<std::size_t>(indices[i]) * Width;
      if constexpr (compensates<ShapeOf<Indices>>) {
        kernels::add_compensated<Width>(dtable.data() + row, errors + row, &dy[i * Width]);
      } else {
        kernels::copy<T, kernels::Block{1, Width}, Write::add>(dtable.data() + row, &dy[i * Width]);
      }
    }
  }
};

/// 0, 1, 2, ... along the last axis. If `Restarts`, it counts from 0 again wherever x changes.
template <bool Restarts>
struct Positions {
  using value_type = int;
  static constexpr std::string_view name = "positions";
  static constexpr OpTraits traits{.differentiable = false, .accepts_integers = true};

  static constexpr auto shape(auto x) { return x; }

  template <class X>
  static constexpr Axes axes(X /*x*/) {
    return Axes::leading(X::rank == 0 ? 0 : X::rank - 1);
  }

  template <class Y>
  static constexpr void forward(Y y, auto x) {
    using T = typename Y::value_type;
    constexpr std::size_t length = Y::Shape::extent(-1);
    detail::require<!std::is_same_v<T, float> || length <= detail::exact_positions<T>,
                    mistake::PositionCount<limit<detail::exact_positions<T>>, given<length>>>();
    count<Y>([&](std::size_t i) { return x[i]; },
             [&](std::size_t i, std::size_t position) { y[i] = static_cast<T>(position); });
  }

  /// Calls `write(i, position)` for each element, given `read(i)` for the operand's.
  template <class X>
  static constexpr void count([[maybe_unused]] auto read, auto write) {
    std::size_t position = 0;
    for (std::size_t i = 0; i < X::size(); ++i) {
      if (i % X::Shape::extent(-1) == 0 || (Restarts && detail::order(read(i), read(i - 1)) != 1)) position = 0;
      write(i, position++);
    }
  }
};

}  // namespace op

/// The rows of `table` at integer `indices`. An index out of range throws `std::out_of_range`.
template <TensorLike Table, Operand Indices>
constexpr auto embedding([[maybe_unused]] const Table& table, [[maybe_unused]] const Indices& indices) {
  if constexpr (Real<detail::WithoutProbe<detail::ElementOf<Indices>>> || Real<Indices>) {
    return reject<mistake::Indices<given_type<Indices>>, Table, Indices>();
  } else {
    return constgrad::apply<op::Embedding>(table, indices);
  }
}

namespace detail {

template <class Op, class X>
constexpr auto positions_by(const X& x) {
  using Result = decltype(constgrad::apply<Op>(x));
  if constexpr (Traced<Result>) {
    if (x.tape() == nullptr) {
      const Source literals = x.traced().source();
      Source counted;
      Op::template count<X>(
          [&](std::size_t i) { return literals.number_at(i); },
          [&](std::size_t i, std::size_t position) { counted.patch(i, static_cast<double>(position)); });
      return Result(counted);
    }
  }
  return constgrad::apply<Op>(x);
}

}  // namespace detail

/// The position of each element along the last axis, in the shape and element type of `x`, but at least an `int`.
constexpr auto positions(const TensorLike auto& x) { return detail::positions_by<op::Positions<false>>(x); }

/// The position of each element within its run of equal `ids`.
constexpr auto positions_in_segments(const TensorLike auto& ids) {
  return detail::positions_by<op::Positions<true>>(ids);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
