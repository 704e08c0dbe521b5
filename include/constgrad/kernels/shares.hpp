// The parts of an array that workers take.
#pragma once

#include <cstddef>

#include "constgrad/kernels/loops.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Every tensor, in one piece.
struct Whole {
  template <class Size, class Body>
  CONSTGRAD_INLINE constexpr void for_each_piece(Size size, std::size_t /*offset*/, Body body) const {
    body(size, 0);
  }
};

/// One worker's part of some tensors that lie side by side. They are cut into pieces of `Piece`, and it has those that
/// start in [first, last).
template <std::size_t Piece>
struct Share {
  std::size_t first;
  std::size_t last;

  /// That of one of `workers`, if the tensors have `size` numbers in all.
  static constexpr Share of(std::size_t worker, std::size_t workers, std::size_t size) {
    const std::size_t pieces = kernels::divide_up(size, Piece);
    return {pieces * worker / workers * Piece, pieces * (worker + 1) / workers * Piece};
  }

  /// Calls `body(Constant<length>, position in the tensor)`.
  template <std::size_t Size, class Body>
  CONSTGRAD_INLINE constexpr void for_each_piece(kernels::Constant<Size> /*size*/, std::size_t offset,
                                                 Body body) const {
    constexpr std::size_t whole = Size / Piece * Piece;
    std::size_t i = first > offset ? kernels::divide_up(first - offset, Piece) * Piece : 0;
    if constexpr (whole > 0) {
      for (; i < whole && offset + i < last; i += Piece) body(kernels::Constant<Piece>{}, i);
    }
    if constexpr (whole < Size) {
      if (i == whole && offset + i < last) body(kernels::Constant<Size - whole>{}, whole);
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
