// Lays buffers out in one flat workspace, reusing the space of those that are no longer needed.
#pragma once

#include <cstddef>

#include "constgrad/core/target.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The boundary that a buffer starts on, given the elements in a cache line: it never straddles more lines than it
/// must.
constexpr std::size_t boundary_for(std::size_t size, std::size_t line) {
  std::size_t boundary = 1;
  while (boundary < size && boundary < line) boundary *= 2;
  return boundary;
}

constexpr std::size_t round_up(std::size_t size, std::size_t boundary) {
  return (size + boundary - 1) / boundary * boundary;
}

/// First fit over a sorted list of gaps. Sizes and offsets count elements.
template <std::size_t MaxBuffers>
class Arena {
 public:
  constexpr explicit Arena(std::size_t line) : line_(line) { gaps_[0] = {0, ~std::size_t{0}}; }

  [[nodiscard]] constexpr std::size_t peak() const { return peak_; }

  constexpr std::size_t take(std::size_t size) {
    const std::size_t boundary = size == 1 ? 1 : boundary_for(size, line_);
    std::size_t i = 0;
    std::size_t start = round_up(gaps_[0].begin, boundary);
    while (start + size > gaps_[i].end) start = round_up(gaps_[++i].begin, boundary);
    const Gap rest{start + size, gaps_[i].end};
    if (start > gaps_[i].begin) {
      gaps_[i].end = start;
      if (rest.end > rest.begin) insert(i + 1, rest);
    } else if (rest.end > rest.begin) {
      gaps_[i] = rest;
    } else {
      erase(i);
    }
    if (rest.begin > peak_) peak_ = rest.begin;
    return start;
  }

  constexpr void release(std::size_t start, std::size_t size) {
    std::size_t i = 0;
    while (start > gaps_[i].begin) ++i;
    const bool joins_next = gaps_[i].begin == start + size;
    if (i > 0 && gaps_[i - 1].end == start) {
      gaps_[i - 1].end = joins_next ? gaps_[i].end : start + size;
      if (joins_next) erase(i);
    } else if (joins_next) {
      gaps_[i].begin = start;
    } else {
      insert(i, {start, start + size});
    }
  }

 private:
  struct Gap {
    std::size_t begin;
    std::size_t end;
  };

  constexpr void insert(std::size_t position, Gap gap) {
    for (std::size_t i = count_++; i > position; --i) gaps_[i] = gaps_[i - 1];
    gaps_[position] = gap;
  }
  constexpr void erase(std::size_t position) {
    for (--count_; position < count_; ++position) gaps_[position] = gaps_[position + 1];
  }

  Gap gaps_[MaxBuffers + 1];
  std::size_t count_ = 1;
  std::size_t line_;
  std::size_t peak_ = 0;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
