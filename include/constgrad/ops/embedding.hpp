// Looking rows up in a table, and the positions to look up.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/core/input_error.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/kernels/copy.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {
namespace op {

/// [Rows, Width], [...] -> [..., Width]
struct Embedding {
  static constexpr std::string_view name = "embedding";
  static constexpr OpTraits traits{.reads_result = false, .unread_operands = 1, .addends = 1};

  template <std::size_t Rows, std::size_t Width, class Indices>
  static constexpr detail::Appended<Indices, Width> shape(Shape<Rows, Width> /*table*/, Indices /*indices*/) {
    return {};
  }

  template <class T, std::size_t Rows, std::size_t Width>
  static constexpr void forward(auto y, TensorView<const T, Rows, Width> table, auto indices) {
    for (std::size_t i = 0; i < indices.size(); ++i) {
      kernels::copy<T, kernels::Block{1, Width}>(&y[i * Width],
                                                 &table[detail::checked_index("token", indices[i], Rows) * Width]);
    }
  }
  template <class T, std::size_t Rows, std::size_t Width>
  static constexpr void backward(auto dy, auto /*y*/, TensorView<const T, Rows, Width> /*table*/, auto indices,
                                 auto dtable, auto /*none*/) {
    for (std::size_t i = 0; i < indices.size(); ++i) {
      kernels::copy<T, kernels::Block{1, Width}, Write::add>(
          dtable.data() + (static_cast<std::size_t>(indices[i]) * Width), &dy[i * Width]);
    }
  }
};

/// 0, 1, 2, ... along the last axis. If `Restarts`, it counts from 0 again wherever x changes.
template <bool Restarts>
struct Positions {
  static constexpr std::string_view name = "positions";
  static constexpr OpTraits traits{.differentiable = false, .accepts_integers = true};

  static constexpr auto shape(auto x) { return x; }
  template <class Y>
  static constexpr void forward(Y y, [[maybe_unused]] auto x) {
    for (std::size_t i = 0; i < Y::size(); ++i) {
      y[i] = i % Y::Shape::extent(-1) == 0 || (Restarts && x[i] != x[i - 1]) ? 0 : y[i - 1] + 1;
    }
  }
};

}  // namespace op

/// The rows of `table` at integer `indices`. An index out of range throws `std::out_of_range`.
template <TensorLike Table, Operand Indices>
constexpr auto embedding([[maybe_unused]] const Table& table, [[maybe_unused]] const Indices& indices) {
  if constexpr (Real<detail::Plain<detail::ElementOf<Indices>>> || Real<Indices>) {
    return reject<mistake::Indices<given_type<Indices>>, Table, Indices>();
  } else {
    return apply<op::Embedding>(table, indices);
  }
}

/// The position of each element along the last axis, in the shape and element type of `x`.
constexpr auto positions(const TensorLike auto& x) { return apply<op::Positions<false>>(x); }

/// The position of each element within its run of equal `ids`.
constexpr auto positions_in_segments(const TensorLike auto& ids) { return apply<op::Positions<true>>(ids); }

}  // namespace constgrad::inline CONSTGRAD_TARGET
