// Moving numbers between lanes.
#pragma once

#include <bit>
#include <cstddef>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::simd {

/// g++ 12 takes some shuffles of eight doubles for ones that stay within pairs of lanes, and picks wrong lanes: those
/// in which lanes 0 and 1 come from the first pair, and lane 2 or 3 from the upper half.
template <class T, std::size_t Width, std::size_t... Source>
constexpr bool confuses_gcc() {
  constexpr std::size_t from[]{Source % Width..., 0, 0, 0};
  return sizeof(T) == 8 && Width == 8 && from[0] < 2 && from[1] < 2 && (from[2] >= 4 || from[3] >= 4);
}

/// Lane `i` of the result is lane `Source[i]` of `a` and `b` laid end to end.
template <class T, std::size_t Width, std::size_t... Source>
CONSTGRAD_INLINE Pack<T, sizeof...(Source)> shuffle(Pack<T, Width> a, Pack<T, Width> b,
                                                    [[maybe_unused]] std::index_sequence<Source...> sources) {
  if constexpr (sizeof...(Source) > 2 * Width) {
    // g++ goes through memory to widen a register more than twofold.
    const auto joined = shuffle(a, b, std::make_index_sequence<2 * Width>{});
    return shuffle(joined, joined, sources);
  } else if constexpr (confuses_gcc<T, Width, Source...>()) {
    using Words = typename detail::VectorRegister<Word<T>, Width>::type;
    return std::bit_cast<Pack<T, sizeof...(Source)>>(
        CONSTGRAD_SHUFFLE(std::bit_cast<Words>(a), std::bit_cast<Words>(b), Source...));
  } else {
    using Numbers = typename Pack<T, sizeof...(Source)>::Numbers;
    return Numbers(CONSTGRAD_SHUFFLE(a.raw.data, b.raw.data, Source...));
  }
}

/// Lane i comes from first + (i / period) * jump + (i % period) * step, and lanes from `count` on repeat the first.
struct Pattern {
  std::size_t first = 0;
  std::size_t step = 1;
  std::size_t period = 64;
  std::size_t jump = 0;
  std::size_t skip = 0;  // Lanes of the pattern that come before lane 0.
  std::size_t count = 64;

  [[nodiscard]] constexpr std::size_t source(std::size_t lane) const {
    const std::size_t i = skip + (lane < count ? lane : 0);
    return first + (i / period * jump) + (i % period * step);
  }
};

template <Pattern Lanes, std::size_t... Lane>
std::index_sequence<Lanes.source(Lane)...> sources_of(std::index_sequence<Lane...>);

/// `Count` lanes of `a` and `b`, picked by a pattern.
template <Pattern Lanes, std::size_t Count, class T, std::size_t Width>
CONSTGRAD_INLINE Pack<T, Count> pick(Pack<T, Width> a, Pack<T, Width> b) {
  return shuffle(a, b, decltype(sources_of<Lanes>(std::make_index_sequence<Count>{})){});
}

/// All lanes combined into one number.
template <class T, std::size_t Width, class Combine>
CONSTGRAD_INLINE constexpr T fold(Pack<T, Width> x, Combine combine) {
  if constexpr (Width == 1) {
    return x.raw;
  } else if constexpr (Width * sizeof(T) > 16) {
    return fold(combine(pick<Pattern{}, Width / 2>(x, x), pick<Pattern{.first = Width / 2}, Width / 2>(x, x)), combine);
  } else {
    if constexpr (Width == 4) x = combine(x, pick<Pattern{.first = 2, .period = 2}, 4>(x, x));
    return combine(x, pick<Pattern{.first = 1, .step = 0}, Width>(x, x)).first();
  }
}

/// Lane `i` of the result is the sum of the lanes of `packs[i]`. `Count` is a power of two; `packs` is overwritten.
template <std::size_t Count, std::size_t Terms = 0, class T, std::size_t Width>
CONSTGRAD_INLINE Pack<T, Width> sum_each(Pack<T, Width>* packs) {
  if constexpr ((std::size_t{1} << Terms) == Width) {
    return packs[0];
  } else {
    constexpr std::size_t pairs = (Count + 1) / 2;
    CONSTGRAD_UNROLL
    for (std::size_t i = 0; i < pairs; ++i) {
      const Pack<T, Width> a = packs[2 * i];
      const Pack<T, Width> b = packs[Count == 1 ? 0 : (2 * i) + 1];
      packs[i] = pick<Pattern{.step = 2}, Width>(a, b) + pick<Pattern{.first = 1, .step = 2}, Width>(a, b);
    }
    return sum_each<pairs, Terms + 1>(packs);
  }
}

template <std::size_t Block, std::size_t Offset, std::size_t... Lane>
std::index_sequence<((Lane & Block) == 0 ? Lane + Offset : sizeof...(Lane) + Lane - Block + Offset)...>
    exchange_sources(std::index_sequence<Lane...>);

/// Transposes a square of packs in registers, by exchanging ever larger blocks across the diagonal.
template <std::size_t Block = 1, class T, std::size_t Width>
CONSTGRAD_INLINE void transpose(Pack<T, Width> (&rows)[Width]) {
  if constexpr (Block < Width) {
    using Lanes = std::make_index_sequence<Width>;
    CONSTGRAD_UNROLL
    for (std::size_t pair = 0; pair < Width / 2; ++pair) {
      const std::size_t upper = (pair / Block * 2 * Block) + (pair % Block);
      const Pack<T, Width> a = rows[upper];
      const Pack<T, Width> b = rows[upper + Block];
      rows[upper] = shuffle(a, b, decltype(exchange_sources<Block, 0>(Lanes{})){});
      rows[upper + Block] = shuffle(a, b, decltype(exchange_sources<Block, Block>(Lanes{})){});
    }
    transpose<2 * Block>(rows);
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::simd
