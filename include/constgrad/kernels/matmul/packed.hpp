// Products so small that each matrix fits in two registers. Rows share a register, so no lane idles.
#pragma once

#include <cstddef>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/kernels/matmul/product.hpp"
#include "constgrad/simd/lanes.hpp"
#include "constgrad/simd/shuffle.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

template <class T>
constexpr bool fits_in_registers(Product p) {
  constexpr std::size_t width = simd::native_width<T>;
  return width > 1 && p.columns < width && (p.rows > 1 || p.b.column != 1) && p.c_row == p.columns &&
         p.a_extent() <= 2 * width && p.b_extent() <= 2 * width && p.rows * p.columns <= 2 * width && p.depth <= 8;
}

/// `Count` numbers in two registers.
template <class T, std::size_t Count>
struct RegisterPair {
  static constexpr std::size_t width = simd::width_for<T>(Count < 2 ? 2 : Count);
  simd::Pack<T, width> low;
  simd::Pack<T, width> high;

  CONSTGRAD_INLINE explicit RegisterPair(const T* source)
      : low(simd::Lanes<T, width, smaller(Count, width)>::load(source)), high(low) {
    if constexpr (Count > width) high = simd::Lanes<T, width, Count - width>::load(source + width);
  }
};

/// The `Count` elements of C from position `First` on: each term is one shuffle of A times one shuffle of B.
template <Product P, std::size_t First, std::size_t Count, class T, std::size_t... K>
CONSTGRAD_INLINE void packed_product(T* c, const T* a, const T* b, [[maybe_unused]] const T* start,
                                     std::index_sequence<K...> /*depth*/) {
  constexpr std::size_t width = simd::width_for<T>(Count < 2 ? 2 : Count);
  using Lanes = simd::Lanes<T, width, Count>;
  using simd::Pattern;
  const RegisterPair<T, P.a_extent()> left(a);
  const RegisterPair<T, P.b_extent()> right(b);
  const typename Lanes::Pack x[]{
      simd::pick<Pattern{K * P.a.column, 0, P.columns, P.a.row, First, Count}, width>(left.low, left.high)...};
  const typename Lanes::Pack y[]{
      simd::pick<Pattern{K * P.b.row, P.b.column, P.columns, 0, First, Count}, width>(right.low, right.high)...};
  typename Lanes::Pack sums[2]{x[0] * y[0], 0};
  if constexpr (P.start == Start::result) sums[0] = fma(x[0], y[0], Lanes::load(start + First));
  if constexpr (P.start == Start::bias) {
    const RegisterPair<T, P.columns> bias(start);
    sums[0] = fma(x[0], y[0], simd::pick<Pattern{0, 1, P.columns, 0, First, Count}, width>(bias.low, bias.high));
  }
  if constexpr (P.depth > 1) sums[1] = x[1] * y[1];
  ((sums[K % 2] = K < 2 ? sums[K % 2] : fma(x[K], y[K], sums[K % 2])), ...);
  Lanes::store(c + First, P.depth > 1 ? sums[0] + sums[1] : sums[0]);
}

template <Product P, class T>
CONSTGRAD_INLINE void packed_product(T* c, const T* a, const T* b, const T* start) {
  constexpr std::size_t width = simd::native_width<T>;
  constexpr std::size_t size = P.rows * P.columns;
  constexpr std::make_index_sequence<P.depth> depth;
  packed_product<P, 0, smaller(size, width)>(c, a, b, start, depth);
  if constexpr (size > width) packed_product<P, width, size - width>(c, a, b, start, depth);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
