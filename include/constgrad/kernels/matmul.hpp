// Matrix products. The strategy follows from the sizes, the strides and the width of the registers.
#pragma once

#include <bit>
#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/kernels/long_sum.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/kernels/matmul/dots.hpp"
#include "constgrad/kernels/matmul/packed.hpp"
#include "constgrad/kernels/matmul/plain.hpp"
#include "constgrad/kernels/matmul/product.hpp"
#include "constgrad/kernels/matmul/tiled.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

/// One spelling for equal products: the stride of an axis of size 1 is free.
constexpr Product normalized(Product p) {
  if (p.rows == 1) p.a.row = 0;
  if (p.rows == 1) p.c_row = p.columns;
  if (p.columns == 1) p.b.column = 1;
  if (p.depth == 1) p.a.column = p.b.row = 1;
  return p;
}

/// Compares vector instructions: dot products pay for summing lanes, tiles for idle lanes and for transposing B.
template <class T>
constexpr bool prefers_dots(Product p) {
  constexpr std::size_t width = simd::native_width<T>;
  if (width == 1 || p.a.column != 1 || p.b.row != 1 || p.depth == 1) return false;
  // A dot product's term needs more loads than a tile's, and counts a quarter more.
  const std::size_t dots = p.rows * p.columns * (divide_up(p.depth, width) + 2) * 5 / 4;
  const std::size_t transposing = p.columns == 1 ? 0 : std::bit_width(width);
  return dots <= divide_up(p.columns, width) * p.depth * (p.rows + transposing);
}

template <Product P, class T>
CONSTGRAD_INLINE void vector_product(T* c, const T* a, const T* b, const T* start) {
  if constexpr (fits_in_registers<T>(P)) {
    packed_product<P>(c, a, b, start);
  } else if constexpr (prefers_dots<T>(P)) {
    dot_products<P>(c, a, b, start);
  } else if constexpr (P.columns == 1 && P.rows > 1 && P.a.row == 1 && P.c_row == 1 && P.start != Start::bias) {
    vector_product<normalized({1, P.rows, P.depth, P.b.transposed(), P.a.transposed(), P.rows, P.start})>(c, b, a,
                                                                                                          start);
  } else {
    tiled_product<P>(c, a, b, start);
  }
}

template <Product P, class T>
CONSTGRAD_OUTLINE void outlined_product(T* c, const T* a, const T* b, const T* start) {
  vector_product<P>(c, a, b, start);
}

/// C = start + A B. One of the strides of B is 1. `bias` is read only for `Start::bias`.
template <Product P, class T>
CONSTGRAD_INLINE constexpr void matmul(T* c, const T* a, const T* b, const std::type_identity_t<T>* bias = nullptr) {
  const T* const start = P.start == Start::bias ? bias : c;
  constexpr Product product = P;
  constexpr std::size_t terms = P.rows * P.columns * P.depth;
  if (std::is_constant_evaluated()) {
    plain_product(product, c, a, b, start);
  } else if constexpr (detail::goal == detail::Goal::gpu_registers && terms <= 8192 && P.rows * P.columns <= 256) {
    unrolled_product<P>(c, a, b, start);
  } else if constexpr (detail::goal != detail::Goal::speed) {
    plain_product(product, c, a, b, start);
  } else if constexpr (terms <= (P.rows == 1 ? 8192 : 1024)) {
    // Short enough for a call to matter. One row is a small loop, and its latency is often what counts.
    vector_product<normalized(P)>(c, a, b, start);
  } else {
    outlined_product<normalized(P)>(c, a, b, start);
  }
}

/// The scratch memory that `deep_matmul` needs.
constexpr std::size_t product_scratch(std::size_t rows, std::size_t columns, std::size_t depth) {
  return depth > 4096 ? 4 * rows * columns : 0;
}

/// `matmul` at any depth. A deep product is a long sum of shallow ones.
template <Product P, class T>
CONSTGRAD_INLINE constexpr void deep_matmul([[maybe_unused]] T* scratch, T* c, const T* a, const T* b,
                                            const std::type_identity_t<T>* bias = nullptr) {
  if constexpr (product_scratch(P.rows, P.columns, P.depth) == 0) {
    matmul<P>(c, a, b, bias);
  } else {
    constexpr std::size_t size = P.rows * P.columns;
    // A dot product spreads its terms over the lanes.
    constexpr std::size_t block =
        prefers_dots<T>(normalized(P)) && detail::goal == detail::Goal::speed ? 4 * short_sum : short_sum;
    using Sum = LongSum<size, divide_up(P.depth, block)>;
    T* const total = scratch + size;
    fill<size>(total, T{0});
    T* const sums = Sum::start(total, total + size);
    for_each_block<P.depth, block>([&]<std::size_t Depth>(Constant<Depth>, std::size_t k) {
      matmul<Product{P.rows, P.columns, Depth, P.a, P.b}>(scratch, a + (k * Constant<P.a.column>::value),
                                                          b + (k * Constant<P.b.row>::value));
      copy<T, Block{1, size}, Write::add>(sums, scratch);
      Sum::added(total, sums, (k / block) + 1);
    });
    if constexpr (P.start == Start::bias) copy<T, Block{P.rows, P.columns, 0, P.c_row}>(c, bias);
    copy<T, Block{P.rows, P.columns, P.columns, P.c_row}, P.start == Start::zero ? Write::store : Write::add>(c, total);
  }
}

/// The start that gives a product this way of writing.
constexpr Start start_for(Write mode) { return mode == Write::add ? Start::result : Start::zero; }

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
