// The description of a matrix product, shared by its strategies.
#pragma once

#include <cstddef>

#include "constgrad/core/target.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

/// The distances between a matrix's neighbouring rows and columns in memory.
struct Strides {
  std::size_t row = 0;
  std::size_t column = 1;

  [[nodiscard]] constexpr Strides transposed() const { return {column, row}; }
  [[nodiscard]] constexpr std::size_t at(std::size_t i, std::size_t j) const { return (i * row) + (j * column); }
};

/// What a product is added to.
enum class Start : unsigned char {
  zero,
  result,  // What C held before.
  bias     // One row, repeated.
};

/// C[rows, columns] = start + A[rows, depth] B[depth, columns]. The columns of C are adjacent.
struct Product {
  std::size_t rows = 1;
  std::size_t columns = 1;
  std::size_t depth = 1;
  Strides a{depth, 1};
  Strides b{columns, 1};
  std::size_t c_row = columns;
  Start start = Start::zero;

  /// The distance between the rows of the start.
  [[nodiscard]] constexpr std::size_t start_row() const { return start == Start::bias ? 0 : c_row; }
  [[nodiscard]] constexpr std::size_t a_extent() const { return a.at(rows - 1, depth - 1) + 1; }
  [[nodiscard]] constexpr std::size_t b_extent() const { return b.at(depth - 1, columns - 1) + 1; }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
