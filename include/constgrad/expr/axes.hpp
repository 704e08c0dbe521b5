// Axis rules: along which axes an operation can work on a part of its operands at a time.
#pragma once

#include <bit>
#include <cstddef>
#include <initializer_list>

#include "constgrad/core/shape.hpp"
#include "constgrad/expr/operation.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// What an operation does to an axis.
enum class AxisFate : unsigned char { absent, kept, summed, maximum };

/// Stands for an operand that lacks an axis, so that every position along that axis reads all of the operand.
inline constexpr int no_axis = -1;

/// The axes that an operation keeps or reduces. It mixes all others. Axes count from zero, and a list has one for each
/// operand, as far as any has it.
class Axes {
 public:
  /// One axis, as each operand and the result have it.
  struct Link {
    AxisFate fate = AxisFate::absent;
    int result = no_axis;
    unsigned char numbers[64]{};  // They count from one, so that zero is `no_axis`.

    [[nodiscard]] constexpr int of(std::size_t operand) const { return numbers[operand] - 1; }
    constexpr void set(std::size_t operand, int axis) { numbers[operand] = static_cast<unsigned char>(axis + 1); }

    /// The first operand that has the axis. There must be one.
    [[nodiscard]] constexpr std::size_t first_operand() const {
      std::size_t operand = 0;
      while (of(operand) == no_axis) ++operand;
      return operand;
    }
  };

  /// The result and these operands share their first `count` axes.
  static constexpr Axes leading(std::size_t count, OperandSet sharing = constgrad::operands(0)) {
    return except(count, count, sharing);
  }

  /// The result and these operands share all their `rank` axes but one.
  static constexpr Axes except(std::size_t mixed, std::size_t rank, OperandSet sharing = constgrad::operands(0)) {
    Axes axes;
    for (std::size_t axis = 0; axis != rank; ++axis) {
      Link link{AxisFate::kept, static_cast<int>(axis)};
      for (OperandSet rest = sharing; rest != 0; rest &= rest - 1)
        link.set(static_cast<std::size_t>(std::countr_zero(rest)), link.result);
      if (axis != mixed) axes.add(link);
    }
    return axes;
  }

  /// The operands broadcast against each other, as those of an elementwise operation do.
  template <AnyShape... Shapes>
  static constexpr Axes broadcast(Shapes... shapes) {
    constexpr int rank = decltype(detail::broadcast(shapes...))::rank;
    Axes axes;
    for (int from_end = -rank; from_end < 0; ++from_end) {
      axes.keep(rank + from_end,
                {(Shapes::extent(from_end) > 1 ? static_cast<int>(Shapes::rank) + from_end : no_axis)...});
    }
    return axes;
  }

  /// Each position along the result's axis depends only on that position along the operands' axes.
  constexpr Axes& keep(int result, std::initializer_list<int> axes) { return add(AxisFate::kept, result, axes); }

  /// The result is a sum with a term for each position, which is zero if the first operand with the axis is zero there.
  constexpr Axes& sum(std::initializer_list<int> axes) { return add(AxisFate::summed, no_axis, axes); }

  // The rest is for the library.

  /// The result is the largest along the axis, and the saved tensor counts the elements that equal it.
  constexpr Axes& maximum(int axis) { return add(AxisFate::maximum, no_axis, {axis}); }

  /// Links past the limit are left out, which is safe.
  constexpr Axes& add(const Link& link) {
    if (count_ < max_links) links_[count_++] = link;
    return *this;
  }

  [[nodiscard]] constexpr std::size_t size() const { return count_; }
  constexpr const Link& operator[](std::size_t index) const { return links_[index]; }

 private:
  static constexpr std::size_t max_links = 12;

  constexpr Axes& add(AxisFate fate, int result, std::initializer_list<int> axes) {
    Link link{fate, result};
    std::size_t operand = 0;
    for (const int axis : axes) link.set(operand++, axis);
    return add(link);
  }

  Link links_[max_links]{};
  std::size_t count_ = 0;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
