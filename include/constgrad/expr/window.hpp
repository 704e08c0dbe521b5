// Where a tile lies in its batch, for the few operations whose results depend on that.
#pragma once

#include <cstddef>

#include "constgrad/core/compiler.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Tiles have one size, so the last may begin with rows that the one before it has covered. If a batch is shorter than
/// a tile, `first` wraps around below zero.
struct RowWindow {
  std::size_t first = 0;
  std::size_t repeated = 0;     // The tile's first rows, which must add nothing.
  std::size_t rows = 0;         // Of this process.
  std::size_t rows_before = 0;  // Of the processes before it, if each has its own.
  std::size_t all_rows = rows;
};

/// A tensor that holds `rows` rows of a batch as [outer, rows, stride]. Without rows, it is not part of a tile.
struct RowSplit {
  std::size_t rows = 0;
  std::size_t stride = 0;

  /// How many of its `size` elements lie side by side in the whole batch's tensor too.
  [[nodiscard]] constexpr std::size_t run(std::size_t size) const { return rows == 0 ? size : rows * stride; }

  /// The position of element `i` in the whole batch's tensor.
  [[nodiscard]] CONSTGRAD_INLINE constexpr std::size_t in_batch(const RowWindow* window, std::size_t i) const {
    if (rows == 0) return i;
    const std::size_t row = (i / run(0) * window->all_rows) + window->rows_before + window->first;
    return (row * stride) + (i % run(0));
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
