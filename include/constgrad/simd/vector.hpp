// Vector registers, through xsimd. No other file names it.
#pragma once

#include <bit>
#include <cstddef>

#include "constgrad/core/compiler.hpp"
#include "constgrad/simd/scalar.hpp"

#if CONSTGRAD_VECTOR_PLATFORM && !defined(__CUDACC__)

CONSTGRAD_GCC_IGNORE_BEGIN("-Wuninitialized")
CONSTGRAD_GCC_IGNORE_BEGIN("-Wmaybe-uninitialized")
#include <xsimd/xsimd.hpp>
CONSTGRAD_GCC_IGNORE_END
CONSTGRAD_GCC_IGNORE_END

namespace constgrad::inline CONSTGRAD_NAMESPACE::simd {

/// The best instruction set for registers of this many bytes.
template <std::size_t Bytes>
struct Architecture {
  using type = xsimd::default_arch;
};

#if defined(__AVX512F__)
inline constexpr std::size_t register_bytes = 64;
template <>
struct Architecture<32> {
  using type = xsimd::avx2;
};
#elif defined(__AVX__)
inline constexpr std::size_t register_bytes = 32;
#else
inline constexpr std::size_t register_bytes = 16;
#endif

#if defined(__AVX__)
template <>
struct Architecture<16> {
  using type = xsimd::sse4_2;
};
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::size_t register_count = 32;
#else
inline constexpr std::size_t register_count = 16;
#endif

template <class T, std::size_t Width>
struct Backend {
  using Arch = typename Architecture<Width * sizeof(T)>::type;
  using Numbers = xsimd::batch<T, Arch>;
  using Flags = xsimd::batch_bool<T, Arch>;
  using Words = xsimd::batch<Word<T>, Arch>;

  CONSTGRAD_INLINE static Numbers load(const T* source) { return Numbers::load_unaligned(source); }
  CONSTGRAD_INLINE static void store(T* destination, Numbers x) { x.store_unaligned(destination); }
  CONSTGRAD_INLINE static Numbers select(Flags flags, Numbers a, Numbers b) { return xsimd::select(flags, a, b); }
  CONSTGRAD_INLINE static bool any(Flags flags) { return xsimd::any(flags); }
  CONSTGRAD_INLINE static Numbers larger(Numbers a, Numbers b) { return xsimd::max(a, b); }
  // On NEON, xsimd 8 only estimates these two.
  CONSTGRAD_INLINE static Numbers divide(Numbers a, Numbers b) { return a.data / b.data; }
  CONSTGRAD_INLINE static Numbers sqrt(Numbers x) {
#if defined(__aarch64__)
    if constexpr (sizeof(T) == 4) return vsqrtq_f32(x);
#endif
    return xsimd::sqrt(x);
  }
  CONSTGRAD_INLINE static Words to_words(Numbers x) { return std::bit_cast<typename Words::register_type>(x.data); }
  CONSTGRAD_INLINE static Numbers from_words(Words words) {
    return std::bit_cast<typename Numbers::register_type>(words.data);
  }
  CONSTGRAD_INLINE static Words lane_numbers() {
    static constexpr Word<T> numbers[]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return Words::load_unaligned(numbers);
  }
  CONSTGRAD_INLINE static Numbers hidden(Numbers x) {
    detail::hide(x.data);
    return x;
  }
  CONSTGRAD_INLINE static Numbers fma(Numbers a, Numbers b, Numbers c) {
    // xsimd multiplies and then adds for some instruction sets that can fuse: AVX-512 in version 8, AVX-VNNI in 13.
#if defined(__FMA__)
    if constexpr (sizeof(Numbers) == 16 && sizeof(T) == 4) return _mm_fmadd_ps(a, b, c);
    if constexpr (sizeof(Numbers) == 16 && sizeof(T) == 8) return _mm_fmadd_pd(a, b, c);
    if constexpr (sizeof(Numbers) == 32 && sizeof(T) == 4) return _mm256_fmadd_ps(a, b, c);
    if constexpr (sizeof(Numbers) == 32 && sizeof(T) == 8) return _mm256_fmadd_pd(a, b, c);
#endif
#if defined(__AVX512F__)
    if constexpr (sizeof(Numbers) == 64 && sizeof(T) == 4) return _mm512_fmadd_ps(a, b, c);
    if constexpr (sizeof(Numbers) == 64 && sizeof(T) == 8) return _mm512_fmadd_pd(a, b, c);
#endif
    return xsimd::fma(a, b, c);
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::simd

#else

namespace constgrad::inline CONSTGRAD_NAMESPACE::simd {

inline constexpr std::size_t register_bytes = 0;
inline constexpr std::size_t register_count = 16;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::simd

#endif
