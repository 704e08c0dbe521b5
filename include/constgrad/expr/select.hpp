// `x[i]` on a value.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/expr/apply.hpp"
#include "constgrad/kernels/copy.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {
namespace op {

/// x[index]. The index is a literal operand, so a loop over it needs one kernel.
struct Select {
  static constexpr std::string_view name = "select";
  static constexpr OpTraits traits{.reads_result = false, .accepts_integers = true, .unread_operands = 1, .addends = 1};

  template <class S>
  static constexpr auto shape(S /*x*/, Shape<> /*index*/) {
    if constexpr (S::rank == 0) {
      return detail::AxisMistake<S, 0>{};
    } else {
      return detail::Replaced<S, 0>{};
    }
  }
  template <class Y>
  static constexpr void forward(Y y, auto x, auto index) {
    kernels::copy<detail::Carrier<Y>, kernels::Block{1, Y::size()}>(
        y.data(), x.data() + (static_cast<std::size_t>(index[0]) * Y::size()));
  }
  template <class Y>
  static constexpr void backward(Y dy, Y /*y*/, auto /*x*/, auto index, auto dx, auto /*none*/) {
    kernels::copy<detail::Carrier<Y>, kernels::Block{1, Y::size()}, Write::add>(
        dx.data() + (static_cast<std::size_t>(index[0]) * Y::size()), dy.data());
  }
};

}  // namespace op

template <class X>
constexpr auto detail::select_row(const X& x, std::size_t index) {
  using Row = decltype(apply<op::Select>(x, index));
  if constexpr (Traced<Row>) {
    Tape* const tape = x.tape();
    if (tape == nullptr) return Row(x.source());
    if (index >= X::Shape::extent(0) && tape->size.bad_extent == 0) {
      tape->size.bad_index = index;
      tape->size.bad_extent = X::Shape::extent(0);
    }
  }
  return apply<op::Select>(x, index);
}

}  // namespace constgrad::inline CONSTGRAD_TARGET
