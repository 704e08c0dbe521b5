// Strided copies and transposition.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/simd/lanes.hpp"
#include "constgrad/simd/shuffle.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

/// A matrix in the source, and the distances between rows on both sides.
struct Block {
  std::size_t rows = 1;
  std::size_t columns = 1;
  std::size_t source_stride = columns;
  std::size_t destination_stride = columns;

  /// The same copy in the other direction.
  [[nodiscard]] constexpr Block reversed() const { return {rows, columns, destination_stride, source_stride}; }
};

/// Copies, or adds, a matrix. `T` is the type that the numbers pass through. Integers are copied one by one.
template <class T, Block Size, Write Mode = Write::store, class Destination, class Source>
CONSTGRAD_INLINE constexpr void copy(Destination* destination, const Source* source) {
  constexpr bool dense = Size.source_stride == Size.columns && Size.destination_stride == Size.columns;
  repeat<dense ? 1 : Size.rows>([&](std::size_t row) {
    constexpr std::size_t count = Size.columns * (dense ? Size.rows : 1);
    Destination* const to = destination + (row * Size.destination_stride);
    const Source* const from = source + (row * Size.source_stride);
    if constexpr (std::is_integral_v<T>) {
      for (std::size_t i = 0; i < count; ++i) to[i] = static_cast<T>(from[i]);
    } else {
      for_each_pack<T, count>([&](auto lanes, std::size_t i) { write<Mode>(lanes, to + i, lanes.load(from + i)); });
    }
  });
}

/// Copies `Count` numbers from `First` on, out of a small array that has just been written pack by pack. A load that
/// straddles two of those stores would wait for both to reach the cache, so this loads the same packs and shuffles
/// them.
template <std::size_t First, std::size_t Count, std::size_t Total, class T>
CONSTGRAD_INLINE void extract(T* destination, const T* source) {
  constexpr std::size_t width = simd::width_for<T>(Total);
  constexpr std::size_t count = smaller(Count, width);
  constexpr std::size_t start = First / width * width;
  const simd::Pack<T, width> low = simd::Lanes<T, width, smaller(width, Total - start)>::load(source + start);
  simd::Pack<T, width> high = low;
  if constexpr (First + count > start + width)
    high = simd::Lanes<T, width, smaller(width, Total - start - width)>::load(source + start + width);
  constexpr std::size_t lanes = simd::width_for<T>(count < 2 ? 2 : count);
  simd::Lanes<T, lanes, count>::store(
      destination, simd::pick<simd::Pattern{.first = First - start, .count = count}, lanes>(low, high));
  if constexpr (Count > count) extract<First + count, Count - count, Total>(destination + count, source);
}

/// Transposes at most one square of registers.
template <class T, Block Size, Write Mode, class Destination, class Source>
CONSTGRAD_INLINE void transpose_tile(Destination* destination, const Source* source) {
  constexpr std::size_t width = simd::width_for<T>(Size.rows > Size.columns ? Size.rows : Size.columns);
  simd::Pack<T, width> packs[width];
  CONSTGRAD_UNROLL
  for (std::size_t row = 0; row < width; ++row) {
    packs[row] = row < Size.rows ? simd::Lanes<T, width, Size.columns>::load(source + (row * Size.source_stride)) : 0;
  }
  simd::transpose(packs);
  CONSTGRAD_UNROLL
  for (std::size_t column = 0; column < Size.columns; ++column) {
    write<Mode>(simd::Lanes<T, width, Size.rows>{}, destination + (column * Size.destination_stride), packs[column]);
  }
}

/// destination[j][i] = source[i][j]
template <class T, Block Size, Write Mode = Write::store, class Destination, class Source>
CONSTGRAD_INLINE constexpr void transpose(Destination* destination, const Source* source) {
  constexpr std::size_t width = std::is_integral_v<T> ? 1 : simd::native_width<T>;
  if (width == 1 || std::is_constant_evaluated()) {
    repeat<Size.rows>([&](std::size_t i) {
      repeat<Size.columns>([&](std::size_t j) {
        copy<T, Block{}, Mode>(destination + (j * Size.destination_stride) + i, source + (i * Size.source_stride) + j);
      });
    });
  } else if constexpr (width > 1) {
    for_each_block<Size.rows, width>([&]<std::size_t Rows>(Constant<Rows>, std::size_t i) {
      for_each_block<Size.columns, width>([&]<std::size_t Columns>(Constant<Columns>, std::size_t j) {
        transpose_tile<T, Block{Rows, Columns, Size.source_stride, Size.destination_stride}, Mode>(
            destination + (j * Size.destination_stride) + i, source + (i * Size.source_stride) + j);
      });
    });
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
