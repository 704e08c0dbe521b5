// Seeded random numbers that are the same on every platform.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include "constgrad/core/tensor.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// SplitMix64 (Steele, Lea and Flood, 2014). The whole state is one public number, so it is easy to save.
struct Random {
  std::uint64_t state = 0;

  constexpr std::uint64_t next() {
    std::uint64_t mixed = state += 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30U)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31U);
  }

  /// Uniform in [0, 1). Nothing is rounded.
  template <Real T>
  constexpr T uniform() {
    constexpr unsigned digits = std::numeric_limits<T>::digits;
    constexpr T step = T{1} / static_cast<T>(std::uint64_t{1} << digits);
    if constexpr (digits < 32) {
      return static_cast<T>(static_cast<std::uint32_t>(next() >> (64 - digits))) * step;
    } else {
      return static_cast<T>(next() >> (64 - digits)) * step;
    }
  }

  /// Uniform in [0, count). The bias is below count / 2^64.
  constexpr std::uint64_t below(std::uint64_t count) { return next() % count; }

  /// The Fisher-Yates shuffle. Unlike `std::shuffle`, it gives the same order in every standard library.
  template <class Items>
  constexpr void shuffle(Items& items) {
    for (std::size_t count = items.size(); count > 1; --count)
      std::swap(items[count - 1], items[static_cast<std::size_t>(below(count))]);
  }

  friend constexpr bool operator==(Random, Random) = default;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
