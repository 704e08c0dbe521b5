// Products as dot products along the depth, for A and B that are both contiguous that way.
#pragma once

#include <bit>
#include <cstddef>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/kernels/matmul/product.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/simd/lanes.hpp"
#include "constgrad/simd/shuffle.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

/// Rows x Columns dot products, whose lanes are summed together at the end.
template <Product P, std::size_t Rows, std::size_t Columns, class T>
CONSTGRAD_INLINE void dot_tile(T* c, const T* a, const T* b, [[maybe_unused]] const T* start) {
  constexpr std::size_t width = simd::width_for<T>(P.depth);
  constexpr std::size_t count = std::bit_ceil(Rows * Columns);
  using Pack = simd::Pack<T, width>;
  Pack sums[count];
  CONSTGRAD_UNROLL
  for (std::size_t i = 0; i < count; ++i) sums[i] = 0;
  for_each_block<P.depth, width>([&]<std::size_t Depth>(Constant<Depth>, std::size_t k) {
    using Lanes = simd::Lanes<T, width, Depth>;
    CONSTGRAD_UNROLL
    for (std::size_t j = 0; j < Columns; ++j) {
      const Pack y = Lanes::load(b + (j * P.b.column) + k);
      CONSTGRAD_UNROLL
      for (std::size_t i = 0; i < Rows; ++i) {
        sums[(i * Columns) + j] = fma(Lanes::load(a + (i * P.a.row) + k), y, sums[(i * Columns) + j]);
      }
    }
  });
  T totals[width];
  simd::Lanes<T, width>::store(totals, simd::sum_each<count>(sums));
  constexpr simd::LanesFor<T, Columns> lanes;
  CONSTGRAD_UNROLL
  for (std::size_t i = 0; i < Rows; ++i) {
    auto row = lanes.load(totals + (i * Columns));
    if constexpr (P.start != Start::zero) row = row + lanes.load(start + (i * P.start_row()));
    lanes.store(c + (i * P.c_row), row);
  }
}

template <Product P, class T>
CONSTGRAD_INLINE void dot_products(T* c, const T* a, const T* b, const T* start) {
  if constexpr (P.rows * P.columns == 1) {
    *c = P.start == Start::zero ? dot<P.depth>(a, b) : *start + dot<P.depth>(a, b);
  } else {
    // A tile's sums must fit in one register, and its rows in the address registers.
    constexpr std::size_t outputs = simd::width_for<T>(P.depth);
    constexpr std::size_t columns = smaller(P.columns, smaller(outputs, P.rows >= 4 && outputs == 16 ? 4 : 8));
    constexpr std::size_t rows = smaller(outputs / columns, 8);
    for_each_block<P.columns, columns>([&]<std::size_t Columns>(Constant<Columns>, std::size_t j) {
      for_each_block<P.rows, rows>([&]<std::size_t Rows>(Constant<Rows>, std::size_t i) {
        dot_tile<P, Rows, Columns>(c + (i * P.c_row) + j, a + (i * P.a.row), b + (j * P.b.column),
                                   start + (i * P.start_row()) + j);
      });
    });
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
