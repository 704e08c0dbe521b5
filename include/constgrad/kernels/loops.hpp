// The loops that every kernel is made of. They pick the vector width, and the scalar lane in constant evaluation.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/simd/lanes.hpp"
#include "constgrad/simd/pack.hpp"
#include "constgrad/simd/shuffle.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

using simd::AnyPack;

template <std::size_t Value>
using Constant = std::integral_constant<std::size_t, Value>;

constexpr std::size_t smaller(std::size_t a, std::size_t b) { return a < b ? a : b; }
constexpr std::size_t divide_up(std::size_t a, std::size_t b) { return (a + b - 1) / b; }

/// Loops of at most this many turns are unrolled.
inline constexpr std::size_t short_loop = detail::goal == detail::Goal::gpu_registers ? 128
                                          : detail::goal == detail::Goal::speed       ? 4
                                                                                      : 1;

template <class Kernel, class... Arguments>
CONSTGRAD_OUTLINE constexpr auto outlined(Kernel kernel, Arguments... arguments) {
  return kernel(arguments...);
}

/// `kernel(arguments...)`: compiled once for these types and shared if `Outline`, and otherwise inlined.
template <bool Outline, class Kernel, class... Arguments>
CONSTGRAD_INLINE constexpr auto run_kernel(Kernel kernel, Arguments... arguments) {
  if constexpr (Outline) {
    return kernels::outlined(kernel, arguments...);
  } else {
    return kernel(arguments...);
  }
}

/// Calls `body(i)` for each i below `Count`. Short loops are unrolled, so that tiny tensors stay in registers.
template <std::size_t Count, class Body>
CONSTGRAD_INLINE constexpr void repeat(Body body) {
  if constexpr (Count == 1) {
    body(std::size_t{0});
  } else if constexpr (Count > 1 && Count <= short_loop) {
    CONSTGRAD_UNROLL
    for (std::size_t i = 0; i < Count; ++i) body(i);
  } else if constexpr (Count > short_loop) {
    for (std::size_t i = 0; i < Count; ++i) body(i);
  }
}

/// Covers `Total` with blocks of `Block` and a shorter last one: `body(Constant<length>, start)`.
template <std::size_t Total, std::size_t Block, class Body>
CONSTGRAD_INLINE constexpr void for_each_block(Body body) {
  if constexpr (Total >= Block) {
    for (std::size_t start = 0; start + Block <= Total; start += Block) body(Constant<Block>{}, start);
  }
  if constexpr (Total % Block != 0) body(Constant<Total % Block>{}, Total - (Total % Block));
}

/// Covers `Count` numbers with packs: `body(lanes, position)`, where `lanes` loads and stores them.
template <class T, std::size_t Count, class Body>
CONSTGRAD_INLINE constexpr void for_each_pack(Body body) {
  constexpr std::size_t width = simd::width_for<T>(Count);
  if (std::is_constant_evaluated()) {
    for (std::size_t i = 0; i < Count; ++i) body(simd::Lanes<T, 1>{}, i);
    return;
  }
  constexpr std::size_t whole = Count / width * width;
  if constexpr (whole > short_loop * width) {
    for (std::size_t i = 0; i < whole; i += width) body(simd::Lanes<T, width>{}, i);
  } else if constexpr (whole > 0) {
    CONSTGRAD_UNROLL
    for (std::size_t i = 0; i < whole; i += width) body(simd::Lanes<T, width>{}, i);
  }
  if constexpr (whole < Count) body(simd::Lanes<T, width, Count - whole>{}, whole);
}

/// Ways to combine numbers.
struct Plus {
  /// A number that changes nothing when it is combined with `x`.
  template <AnyPack Pack>
  CONSTGRAD_INLINE static constexpr Pack padding(Pack /*x*/) {
    return 0;
  }
  template <AnyPack Pack>
  CONSTGRAD_INLINE constexpr Pack operator()(Pack a, Pack b) const {
    return a + b;
  }
};
/// May lose a NaN.
struct Larger {
  template <AnyPack Pack>
  CONSTGRAD_INLINE static constexpr Pack padding(Pack x) {
    return x.first();
  }
  template <AnyPack Pack>
  CONSTGRAD_INLINE constexpr Pack operator()(Pack a, Pack b) const {
    return larger(a, b);
  }
};

/// A sum of at most this many terms is taken in one go. A longer one goes in groups, and groups of groups, so that its
/// rounding error does not grow with its length.
inline constexpr std::size_t short_sum = 256;
inline constexpr std::size_t sum_group = 64;

/// Combines `term(i)` for `Count` values of i from `first` on, in up to four independent chains.
template <std::size_t Count, class Term, class Combine>
CONSTGRAD_INLINE constexpr auto combine_run(Term& term, std::size_t first, Combine combine) {
  auto total = term(first);
  std::size_t done = 1;
  constexpr bool chained = Count >= 4 && detail::goal == detail::Goal::speed;
  if constexpr (chained) {
    decltype(total) totals[]{total, term(first + 1), term(first + 2), term(first + 3)};
    for (done = 4; done + 4 <= Count; done += 4) {
      CONSTGRAD_UNROLL
      for (std::size_t chain = 0; chain < 4; ++chain)
        totals[chain] = combine(totals[chain], term(first + done + chain));
    }
    total = combine(combine(totals[0], totals[1]), combine(totals[2], totals[3]));
  }
  repeat<chained ? Count % 4 : Count - 1>([&](std::size_t i) { total = combine(total, term(first + done + i)); });
  return total;
}

/// Combines `term(i)` for each i below `Count`.
template <std::size_t Count, class Term, class Combine>
CONSTGRAD_INLINE constexpr auto combine_all(Term term, Combine combine) {
  constexpr std::size_t run = detail::goal == detail::Goal::speed ? short_sum : sum_group;
  if constexpr (Count <= 2 * run || !std::is_same_v<Combine, Plus>) {
    return kernels::combine_run<Count>(term, 0, combine);
  } else {
    decltype(term(0)) low = 0;
    auto high = low;
    auto total = low;
    for (std::size_t done = 1; done <= Count / run; ++done) {
      low = hidden(low + kernels::combine_run<run>(term, (done - 1) * run, combine));
      if (done % sum_group != 0) continue;
      high = hidden(high + std::exchange(low, 0));
      if (done % (sum_group * sum_group) == 0) total = hidden(total + std::exchange(high, 0));
    }
    if constexpr (Count % run > 0) low = low + kernels::combine_run<Count % run>(term, Count / run * run, combine);
    return total + hidden(high + low);
  }
}

/// Combines `term(lanes, position)` over `Count` numbers.
template <class T, std::size_t Count, class Combine = Plus, class Term>
CONSTGRAD_INLINE constexpr T reduce(Term term, Combine combine = {}) {
  constexpr std::size_t width = simd::width_for<T>(Count);
  if (std::is_constant_evaluated()) {
    const auto one = [&](std::size_t i) { return term(simd::Lanes<T, 1>{}, i); };
    if constexpr (Count > short_sum) return kernels::combine_all<Count>(one, combine).raw;
    auto total = one(0);
    for (std::size_t i = 1; i < Count; ++i) total = combine(total, one(i));
    return total.raw;
  }
  using Tail = simd::Lanes<T, width, Count % width>;
  constexpr std::size_t packs = Count / width;
  if constexpr (packs == 0) {
    const auto tail = term(Tail{}, 0);
    return simd::fold(Tail::only(tail, Combine::padding(tail)), combine);
  } else {
    auto total = kernels::combine_all<packs>(
        [&](std::size_t i) CONSTGRAD_LAMBDA { return term(simd::Lanes<T, width>{}, i * width); }, combine);
    if constexpr (Tail::count > 0)
      total = combine(total, Tail::only(term(Tail{}, packs * width), Combine::padding(total)));
    return simd::fold(total, combine);
  }
}

/// How a kernel writes its result.
enum class Write : unsigned char { skip, store, add };

template <Write Mode, class Lanes, class T>
CONSTGRAD_INLINE constexpr void write([[maybe_unused]] Lanes lanes, [[maybe_unused]] T* destination,
                                      [[maybe_unused]] typename Lanes::Pack x) {
  if constexpr (Mode == Write::store) lanes.store(destination, x);
  if constexpr (Mode == Write::add) lanes.store(destination, lanes.load(destination) + x);
}

template <std::size_t Count, class T>
CONSTGRAD_INLINE constexpr void fill(T* destination, T value) {
  for_each_pack<T, Count>([&](auto lanes, std::size_t i) { lanes.store(destination + i, value); });
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
