// Dropout masks from a counter-based generator. They are the same in every precision and at every vector width.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/random.hpp"
#include "constgrad/kernels/polynomial.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

/// Random bits for one use of a key, or zero for a key of two zeros.
template <class Key, class T>
CONSTGRAD_INLINE constexpr std::uint64_t mixed_key(const Key* key, T use) {
  const std::uint64_t bits = (static_cast<std::uint64_t>(key[1]) << 32U) | static_cast<std::uint32_t>(key[0]);
  return bits == 0 ? 0 : Random{bits ^ Random{static_cast<std::uint32_t>(use)}.next()}.next();
}

template <class T>
class DropoutMask {
  using Word = simd::Word<T>;

 public:
  /// A key of two zeros drops nothing.
  template <class Key>
  CONSTGRAD_INLINE constexpr DropoutMask(const Key* key, T probability, T use) {
    const std::uint64_t mixed = kernels::mixed_key(key, use);
    offset_ = static_cast<std::uint32_t>(mixed);
    salt_ = static_cast<std::uint32_t>(mixed >> 32U);
    if (mixed == 0) probability = 0;
    threshold_ = static_cast<T>(1 + static_cast<float>(probability));
    scale_ = probability < 1 ? 1 / (1 - probability) : 0;
  }

  /// The elements from `position` on, dropped or scaled.
  template <AnyPack Pack>
  [[nodiscard]] CONSTGRAD_INLINE constexpr Pack applied(Pack x, std::size_t position) const {
    using Words = typename Pack::Words;
    // The finaliser of MurmurHash3, salted between its two multiplications, on the low 32 bits of each lane.
    const Words low(Word{0xffffffffU});
    Words hash = (Pack::Backend::lane_numbers() + Words(static_cast<Word>(position) + offset_)) & low;
    hash = ((hash ^ (hash >> 16)) * Words(Word{0x85ebca6bU})) & low;
    hash = ((hash ^ (hash >> 13) ^ Words(salt_)) * Words(Word{0xc2b2ae35U})) & low;
    const Pack one_to_two =
        Pack::from_words(((hash >> 9) << (fraction_bits<T> - 23)) | Words(std::bit_cast<Word>(T{1})));
    return select(one_to_two >= threshold_, x * scale_, 0);
  }

 private:
  Word offset_;
  Word salt_;
  T threshold_;
  T scale_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
