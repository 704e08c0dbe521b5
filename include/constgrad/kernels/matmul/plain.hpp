// Products as three plain loops: for constant evaluation, for GPU threads, and for the smallest code.
#pragma once

#include <cstddef>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/kernels/matmul/product.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

template <class T>
constexpr void plain_product(Product p, T* c, const T* a, const T* b, const T* start) {
  CONSTGRAD_KEEP_LOOP
  for (std::size_t i = 0; i < p.rows; ++i) {
    for (std::size_t j = 0; j < p.columns; ++j) {
      T sum = p.start == Start::zero ? 0 : start[(i * p.start_row()) + j];
      for (std::size_t k = 0; k < p.depth; ++k)
        sum += a[(i * p.a.row) + (k * p.a.column)] * b[(k * p.b.row) + (j * p.b.column)];
      c[(i * p.c_row) + j] = sum;
    }
  }
}

/// Every index is a constant, so a GPU thread keeps its tensors in registers.
template <Product P, class T>
CONSTGRAD_DEVICE CONSTGRAD_INLINE void unrolled_product(T* c, const T* a, const T* b, const T* start) {
  constexpr Product p = P;
  if constexpr (p.b_extent() > 32) detail::forget_loads();
  repeat<p.rows>([&](std::size_t i) {
    T sums[p.columns];
    repeat<p.columns>([&](std::size_t j) { sums[j] = p.start == Start::zero ? 0 : start[(i * p.start_row()) + j]; });
    repeat<p.depth>([&](std::size_t k) {
      repeat<p.columns>([&](std::size_t j) { sums[j] += a[p.a.at(i, k)] * b[p.b.at(k, j)]; });
    });
    repeat<p.columns>([&](std::size_t j) { c[(i * p.c_row) + j] = sums[j]; });
  });
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
