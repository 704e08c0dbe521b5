// Loads and stores of whole and partial packs.
#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/simd/pack.hpp"
#include "constgrad/simd/shuffle.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::simd {

/// The first `Count` lanes of a pack. No byte outside them is touched.
///
/// A partial pack moves as pieces whose sizes are powers of two. Unlike masked moves, compilers see through those and
/// keep small tensors in registers, and processors forward them from a store to the next load.
template <class T, std::size_t Width, std::size_t Count = Width>
struct Lanes {
  using Pack = simd::Pack<T, Width>;
  static constexpr std::size_t count = Count;

  /// The other lanes are zero. Integers are converted.
  template <class Source>
  CONSTGRAD_INLINE static constexpr Pack load(const Source* source) {
    if constexpr (Width == 1) {
      return *source;
    } else if constexpr (!std::is_same_v<Source, T>) {
      T converted[Width]{};
      for (std::size_t i = 0; i < Count; ++i) converted[i] = static_cast<T>(source[i]);
      return Pack::Backend::load(converted);
    } else if constexpr (Count == Width) {
      return Pack::Backend::load(source);
    } else if constexpr (Width * sizeof(T) > 16) {
      const auto low = Lanes<T, half, low_count>::load(source);
      if constexpr (Count > half) {
        return pick<Pattern{}, Width>(low, Lanes<T, half, Count - half>::load(source + half));
      } else {
        return pick<Pattern{}, Width>(low, simd::Pack<T, half>(0));
      }
    } else if constexpr (Count == 1) {
      return typename Pack::Numbers(typename detail::VectorRegister<T, Width>::type{*source});
    } else {
      double pair = 0;
      std::memcpy(&pair, source, sizeof pair);
      const Pack two = std::bit_cast<Pack>(typename detail::VectorRegister<double, Width / 2>::type{pair});
      if constexpr (Count == 2) {
        return two;
      } else {
        return shuffle(two, Lanes<T, Width, 1>::load(source + 2), std::index_sequence<0, 1, 4, 5>{});
      }
    }
  }

  template <class Destination>
  CONSTGRAD_INLINE static constexpr void store(Destination* destination, Pack x) {
    if constexpr (Count == 1) {
      *destination = static_cast<Destination>(x.first());
    } else if constexpr (!std::is_same_v<Destination, T>) {
      for (std::size_t i = 0; i < Count; ++i) destination[i] = static_cast<Destination>(x.raw.data[i]);
    } else if constexpr (Count == Width) {
      Pack::Backend::store(destination, x.raw);
    } else if constexpr (Width * sizeof(T) > 16) {
      Lanes<T, half, low_count>::store(destination, pick<Pattern{}, half>(x, x));
      if constexpr (Count > half) {
        Lanes<T, half, Count - half>::store(destination + half, pick<Pattern{.first = half}, half>(x, x));
      }
    } else {
      const double pair = std::bit_cast<typename detail::VectorRegister<double, 2>::type>(x)[0];
      std::memcpy(destination, &pair, sizeof pair);
      if constexpr (Count == 3) destination[2] = x.raw.data[2];
    }
  }

  /// `x` with the other lanes set to `rest`.
  CONSTGRAD_INLINE static constexpr Pack only(Pack x, [[maybe_unused]] Pack rest) {
    if constexpr (Count == Width) {
      return x;
    } else {
      return blend(x, rest, std::make_index_sequence<Width>{});
    }
  }

 private:
  static constexpr std::size_t half = Width / 2;
  static constexpr std::size_t low_count = Count < half ? Count : half;

  template <std::size_t... Lane>
  CONSTGRAD_INLINE static Pack blend(Pack x, Pack rest, std::index_sequence<Lane...> /*lanes*/) {
    return shuffle(x, rest, std::index_sequence<(Lane < Count ? Lane : Width + Lane)...>{});
  }
};

/// The lanes that hold exactly `Count` numbers, at most one register.
template <class T, std::size_t Count>
using LanesFor = Lanes<T, width_for<T>(Count), Count>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::simd
