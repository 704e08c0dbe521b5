// Products by register tiles: numbers of A are broadcast against rows of B.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/kernels/matmul/product.hpp"
#include "constgrad/simd/lanes.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

/// Where the memory starts that later tiles will read. It may lie past the end of the matrix.
struct Ahead {
  const void* matrix;
  std::size_t bytes;
};

/// A tile of C in registers. A small tile keeps several partial sums, so that the multipliers never wait for each
/// other.
template <class T, std::size_t Rows, std::size_t Columns, std::size_t Depth>
class Tile {
  static constexpr std::size_t width = simd::width_for<T>(Columns);
  static constexpr std::size_t packs = divide_up(Columns, width);
  static constexpr std::size_t chains = smaller(divide_up(8, Rows* packs), divide_up(Depth, 3));
  static constexpr std::size_t unrolled = Depth * Rows * packs <= 32 ? Depth : chains;
  using Pack = simd::Pack<T, width>;
  using Whole = simd::Lanes<T, width>;
  using Last = simd::Lanes<T, width, Columns - ((packs - 1) * width)>;

 public:
  /// C = start + A B over `depth`, which is at most `Depth`. With each term it prefetches `Fetched` bytes more.
  template <Strides A, std::size_t BRow, std::size_t CRow, std::size_t Fetched>
  CONSTGRAD_INLINE static void multiply(T* c, const T* a, const T* b, std::size_t depth, bool from_zero, const T* start,
                                        std::size_t start_row, [[maybe_unused]] Ahead ahead) {
    Pack sums[chains * Rows][packs];
    CONSTGRAD_UNROLL
    for (std::size_t i = 0; i < chains * Rows; ++i) {
      CONSTGRAD_UNROLL
      for (std::size_t j = 0; j < packs; ++j)
        sums[i][j] = from_zero || i >= Rows ? 0 : load(start + (i * start_row), j);
    }
    const std::size_t whole = depth / unrolled * unrolled;
    for (std::size_t k = 0; k < whole; k += unrolled) {
      CONSTGRAD_UNROLL
      for (std::size_t u = 0; u < unrolled; ++u) {
        // When each term of A is on a page of its own, the processor cannot foresee what the next tiles need.
        if constexpr (A.row == 1 && A.column * sizeof(T) >= 4096)
          detail::prefetch(a + ((k + u) * A.column), detail::cache_line);
        repeat<divide_up(Fetched, 64)>(
            [&](std::size_t line) { detail::prefetch(ahead.matrix, ahead.bytes + ((k + u) * Fetched) + (line * 64)); });
        add_term<A.row>(sums + (u % chains * Rows), a + ((k + u) * A.column), b + ((k + u) * BRow));
      }
    }
    if constexpr (unrolled > 1) {
      for (std::size_t k = whole; k < depth; ++k) add_term<A.row>(sums, a + (k * A.column), b + (k * BRow));
    }
    CONSTGRAD_UNROLL
    for (std::size_t i = 0; i < Rows; ++i) {
      CONSTGRAD_UNROLL
      for (std::size_t j = 0; j + 1 < packs; ++j)
        Whole::store(c + (i * CRow) + (j * width), total<chains>(sums + i, j));
      Last::store(c + (i * CRow) + ((packs - 1) * width), total<chains>(sums + i, packs - 1));
    }
  }

 private:
  CONSTGRAD_INLINE static Pack load(const T* row, std::size_t j) {
    return j + 1 < packs ? Whole::load(row + (j * width)) : Last::load(row + (j * width));
  }

  template <std::size_t ARow>
  CONSTGRAD_INLINE static void add_term(Pack (*sums)[packs], const T* a, const T* b) {
    Pack row[packs];
    CONSTGRAD_UNROLL
    for (std::size_t j = 0; j < packs; ++j) row[j] = load(b, j);
    CONSTGRAD_UNROLL
    for (std::size_t i = 0; i < Rows; ++i) {
      const Pack x = a[i * ARow];
      CONSTGRAD_UNROLL
      for (std::size_t j = 0; j < packs; ++j) sums[i][j] = fma(x, row[j], sums[i][j]);
    }
  }

  template <std::size_t Chains>
  CONSTGRAD_INLINE static Pack total(const Pack (*sums)[packs], std::size_t j) {
    if constexpr (Chains == 1) {
      return sums[0][j];
    } else {
      return total<Chains / 2>(sums, j) + total<Chains - (Chains / 2)>(sums + (Chains / 2 * Rows), j);
    }
  }
};

/// The block size, at most `most`, that splits `total` most evenly.
constexpr std::size_t even_block(std::size_t total, std::size_t most) {
  return divide_up(total, divide_up(total, most));
}

/// How a product is cut so that a tile fills the registers and a panel of B stays in the first-level cache.
template <class T>
struct Tiling {
  static constexpr std::size_t width = simd::native_width<T>;
  static constexpr std::size_t accumulators = simd::register_count * 3 / 4;
  static constexpr std::size_t panel_bytes = 32768;
  static constexpr std::size_t large_bytes = 512 << 10;

  std::size_t columns;
  std::size_t rows;
  std::size_t depth;
  bool copies_panel;

  // A matrix that is too large to be in the cache is prefetched in the order of its addresses, while the part before is
  // multiplied. These are the bytes for each term of a tile.
  std::size_t fetched_a = 0;
  std::size_t fetched_b = 0;

  constexpr explicit Tiling(Product p) {
    const std::size_t widest = p.rows == 1   ? accumulators
                               : p.rows <= 3 ? accumulators / (p.rows + 1)
                                             : accumulators / 6;
    const std::size_t all_packs = divide_up(p.columns, width);
    // A last tile of one pack would spend more on loads than on multiplications.
    const std::size_t packs = widest == 2 && all_packs % 6 == 3 ? 3 : even_block(all_packs, widest);
    columns = packs * width;
    rows = even_block(p.rows, smaller(accumulators / packs, 12));
    // Rows of B that lie far apart compete for a few cache sets. Gathering them pays when many tiles read them.
    const bool scattered = p.b.row * sizeof(T) >= 1024 && p.depth >= 64 && p.rows >= 8 * rows;
    copies_panel = width > 1 && (p.b.column != 1 || scattered);
    const bool reused = width > 1 && (p.rows > rows || copies_panel);
    depth = reused ? smaller(p.depth, panel_bytes / sizeof(T) / columns) : p.depth;
    // A large B that is read once is read a few whole rows at a time, which the processor foresees.
    const bool streamed = width > 1 && !reused && columns < p.columns && p.b_extent() * sizeof(T) > 2 * panel_bytes;
    if (streamed) depth = smaller(p.depth, 8);

    if (reused && p.b.column == 1 && p.b.row == p.columns && p.b_extent() * sizeof(T) > large_bytes) {
      // Two blocks of rows, this one and the next, fit the second-level cache.
      const std::size_t fitting = large_bytes / 4 / sizeof(T) / p.columns;
      depth = smaller(depth, even_block(p.depth, fitting > 64 ? fitting : 64));
      fetched_b = divide_up(columns * sizeof(T), divide_up(p.rows, rows));
    } else if (width > 1 && p.a.column == 1 && p.a.row == p.depth && columns >= p.columns && !copies_panel &&
               p.a_extent() * sizeof(T) > large_bytes / 4 && p.b_extent() * sizeof(T) <= 2 * panel_bytes) {
      depth = p.depth;
      fetched_a = rows * sizeof(T);
    }
  }
};

/// All rows of C against one panel of B.
template <Product P, std::size_t Columns, std::size_t BRow, class T>
CONSTGRAD_INLINE void panel_product(T* c, const T* a, const T* panel, std::size_t depth, bool first, const T* start,
                                    Ahead in_b) {
  constexpr Tiling<T> tiling(P);
  constexpr std::size_t most_depth = tiling.depth;
  constexpr std::size_t fetched_a = tiling.fetched_a;
  constexpr std::size_t fetched_b = tiling.fetched_b;
  constexpr std::size_t tile_rows = tiling.rows;
  const std::size_t start_row = first ? P.start_row() : P.c_row;
  for_each_block<P.rows, tiling.rows>([&]<std::size_t Rows>(Constant<Rows>, std::size_t i) {
    const Ahead ahead = fetched_a > 0 ? Ahead{a, (i + (2 * tile_rows)) * P.depth * sizeof(T)}
                                      : Ahead{in_b.matrix, in_b.bytes + (i / tile_rows * depth * fetched_b)};
    Tile<T, Rows, Columns, most_depth>::template multiply<P.a, BRow, P.c_row, fetched_a + fetched_b>(
        c + (i * P.c_row), a + (i * P.a.row), panel, depth, first && P.start == Start::zero,
        (first ? start : c) + (i * start_row), start_row, ahead);
  });
}

/// Copies `Depth` rows of B into a panel whose rows are `Stride` apart.
template <Strides B, std::size_t Depth, std::size_t Columns, std::size_t Stride, class T>
CONSTGRAD_INLINE void copy_panel(T* panel, const T* b) {
  if constexpr (B.column == 1) {
    copy<T, Block{Depth, Columns, B.row, Stride}>(panel, b);
  } else {
    transpose<T, Block{Columns, Depth, B.column, Stride}>(panel, b);
  }
}

template <Product P, class T>
CONSTGRAD_INLINE void tiled_product(T* c, const T* a, const T* b, const T* start) {
  constexpr Tiling<T> tiling(P);
  constexpr std::size_t block = tiling.depth;
  constexpr std::size_t columns = simd::native_width<T> == 1 && P.b.column != 1 ? 1 : tiling.columns;
  constexpr bool copies_panel = tiling.copies_panel;
  const auto multiply_panel = [&]<std::size_t Columns>(Constant<Columns>, std::size_t j,
                                                       std::size_t k) CONSTGRAD_LAMBDA {
    const bool whole = P.depth % block == 0 || k + block <= P.depth;
    const std::size_t depth = whole ? block : P.depth % block;
    const T* const source = b + P.b.at(k, j);
    const Ahead ahead{b, (((k + depth) * P.b.row) + (j * depth)) * sizeof(T)};
    if constexpr (copies_panel) {
      constexpr std::size_t stride = divide_up(Columns, simd::width_for<T>(Columns)) * simd::width_for<T>(Columns);
      alignas(sizeof(T) * simd::native_width<T>) T panel[block * stride];
      if (whole) {
        copy_panel<P.b, block, Columns, stride>(panel, source);
      } else if constexpr (P.depth % block != 0) {
        copy_panel<P.b, P.depth % block, Columns, stride>(panel, source);
      }
      panel_product<P, Columns, stride>(c + j, a + (k * P.a.column), panel, depth, k == 0, start + j, ahead);
    } else {
      panel_product<P, Columns, P.b.row>(c + j, a + (k * P.a.column), source, depth, k == 0, start + j, ahead);
    }
  };
  // B is read row after row, and each block of A is used for all panels while it is in the cache.
  for (std::size_t k = 0; k < P.depth; k += block) {
    for_each_block<P.columns, columns>([&](auto count, std::size_t j) { multiply_panel(count, j, k); });
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
