// Adding many arrays into one, without the rounding error growing with their number.
#pragma once

#include <cstddef>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/loops.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

/// Each of the `Size` elements of a total gets `Terms` additions. If those are many, they go to a buffer that is
/// emptied into a second one from time to time, and that into the total.
template <std::size_t Size, std::size_t Terms>
struct LongSum {
  static constexpr bool is_long = Terms > short_sum;
  static constexpr std::size_t scratch_size = is_long ? 2 * Size : 0;

  /// Returns where to add the terms.
  template <class T>
  CONSTGRAD_INLINE static constexpr T* start([[maybe_unused]] T* total, [[maybe_unused]] T* scratch) {
    if constexpr (is_long) {
      fill<scratch_size>(scratch, T{0});
      return scratch;
    } else {
      return total;
    }
  }

  /// Call this when the `Count` elements from `first` on have had another term, and `terms` in all.
  template <std::size_t Count = Size, class T>
  CONSTGRAD_INLINE static constexpr void added([[maybe_unused]] T* total, [[maybe_unused]] T* scratch,
                                               [[maybe_unused]] std::size_t terms,
                                               [[maybe_unused]] std::size_t first = 0) {
    if constexpr (is_long) {
      if (terms % group != 0 && terms != Terms) return;
      empty_into<Count>(scratch + Size + first, scratch + first);
      if (terms % (group * group) == 0 || terms == Terms) empty_into<Count>(total + first, scratch + Size + first);
    }
  }

 private:
  /// The cube root of the terms or more, so that none of the three sums is longer than the others.
  static constexpr std::size_t group = [] {
    std::size_t root = sum_group;
    while (root * root < Terms / root) root += 8;
    return root;
  }();

  template <std::size_t Count, class T>
  CONSTGRAD_INLINE static constexpr void empty_into(T* destination, T* source) {
    for_each_pack<T, Count>([&](auto lanes, std::size_t i) {
      write<Write::add>(lanes, destination + i, lanes.load(source + i));
      lanes.store(source + i, 0);
    });
  }
};

/// total += terms, for sums that get their terms in no fixed order. `errors` starts as zeros, and holds what rounding
/// has added so far.
template <std::size_t Count, class T>
CONSTGRAD_INLINE constexpr void add_compensated(T* total, T* errors, const T* terms) {
  for_each_pack<T, Count>([&](auto lanes, std::size_t i) {
    const auto before = lanes.load(total + i);
    const auto term = hidden(lanes.load(terms + i) - lanes.load(errors + i));
    const auto after = hidden(before + term);
    lanes.store(total + i, after);
    lanes.store(errors + i, hidden(after - before) - term);
  });
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
