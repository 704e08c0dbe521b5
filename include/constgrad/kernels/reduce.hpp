// Sums and other reductions, of a vector or down the rows of a matrix.
#pragma once

#include <cstddef>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/loops.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

/// Combines `term(lanes, position)` down the rows of a [Rows, Columns] matrix, and writes one row.
template <std::size_t Rows, std::size_t Columns, Write Mode, class Combine = Plus, class T, class Term>
CONSTGRAD_INLINE constexpr void reduce_rows(T* result, Term term, Combine combine = {}) {
  if constexpr (Columns == 1) {
    write<Mode>(simd::Lanes<T, 1>{}, result, kernels::reduce<T, Rows>(term, combine));
  } else {
    for_each_pack<T, Columns>([&](auto lanes, std::size_t j) {
      const auto row = [&](std::size_t i) CONSTGRAD_LAMBDA { return term(lanes, (i * Columns) + j); };
      write<Mode>(lanes, result + j, kernels::combine_all<Rows>(row, combine));
    });
  }
}

/// result[j] = sum over i of matrix[i][j]
template <std::size_t Rows, std::size_t Columns, Write Mode, class T, class Source>
CONSTGRAD_INLINE constexpr void sum_rows(T* result, const Source* matrix) {
  reduce_rows<Rows, Columns, Mode>(result, [&](auto lanes, std::size_t i) { return lanes.load(matrix + i); });
}

template <std::size_t Count, class T>
CONSTGRAD_INLINE constexpr T sum(const T* x) {
  return reduce<T, Count>([&](auto lanes, std::size_t i) { return lanes.load(x + i); });
}

template <std::size_t Count, class T>
CONSTGRAD_INLINE constexpr T dot(const T* a, const T* b) {
  return reduce<T, Count>([&](auto lanes, std::size_t i) { return lanes.load(a + i) * lanes.load(b + i); });
}

/// Adds to `poison` a pack that is zero if `Count` numbers are all finite, and otherwise has a NaN: the sum of x * 0.
/// The zero is hidden from -ffast-math.
template <std::size_t Count, AnyPack Pack, class T>
CONSTGRAD_INLINE constexpr Pack poison_of(const T* x, Pack poison) {
  constexpr std::size_t width = Pack::width;
  const Pack zero = hidden(Pack(0));
  if constexpr (Count >= width) {
    const auto term = [&](std::size_t i)
                          CONSTGRAD_LAMBDA { return simd::Lanes<T, width>::load(x + (i * width)) * zero; };
    poison = poison + combine_all<Count / width>(term, Plus{});
  }
  if constexpr (Count % width > 0) {
    poison = fma(simd::Lanes<T, width, Count % width>::load(x + Count - (Count % width)), zero, poison);
  }
  return poison;
}

/// For a count that is known only at run time.
template <class T>
CONSTGRAD_INLINE bool all_finite(const T* x, std::size_t count) {
  constexpr std::size_t block = 8 * simd::native_width<T>;
  simd::Pack<T, simd::native_width<T>> poison = 0;
  for (; count >= block; count -= block, x += block) poison = poison_of<block>(x, poison);
  for (; count > 0; --count) poison = poison_of<1>(x++, poison);
  return simd::is_finite(simd::fold(poison, Plus{}));
}

/// Takes other maxima into `peaks`, and with them the counts of the elements that equal each. A NaN stays.
template <std::size_t Count, class T>
CONSTGRAD_INLINE constexpr void merge_maxima(T* peaks, T* ties, const T* other_peaks, const T* other_ties) {
  for_each_pack<T, Count>([&](auto lanes, std::size_t i) {
    const auto own = lanes.load(peaks + i);
    const auto other = lanes.load(other_peaks + i);
    lanes.store(peaks + i, select(own > other || is_nan(own), own, other));
    lanes.store(ties + i,
                select(own < other, 0, lanes.load(ties + i)) + select(other < own, 0, lanes.load(other_ties + i)));
  });
}

/// The largest of `Count` numbers. It may pass over a NaN, which then reaches softmax through its own exponential.
template <std::size_t Count, class T>
CONSTGRAD_INLINE constexpr T peak(const T* x) {
  return reduce<T, Count>([&](auto lanes, std::size_t i) { return lanes.load(x + i); }, Larger{});
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
