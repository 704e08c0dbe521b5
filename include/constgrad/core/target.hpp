// The inline namespace that holds the library. It is named after the instruction set, so files built with different
// -march flags share none of its symbols, and passing one's types to the other is a link error.
#pragma once

#if defined(CONSTGRAD_TARGET)
// The caller has named it.
#elif defined(__CUDACC__)
#define CONSTGRAD_TARGET nvcc
#elif defined(__AVX512VBMI__)
#define CONSTGRAD_TARGET avx512vbmi
#elif defined(__AVX512VNNI__)
#define CONSTGRAD_TARGET avx512vnni
#elif defined(__AVX512VL__)
#define CONSTGRAD_TARGET avx512
#elif defined(__AVX512F__)
#define CONSTGRAD_TARGET avx512f
#elif defined(__AVXVNNI__)
#define CONSTGRAD_TARGET avx2vnni
#elif defined(__AVX2__) && defined(__FMA__)
#define CONSTGRAD_TARGET avx2fma
#elif defined(__AVX2__)
#define CONSTGRAD_TARGET avx2
#elif defined(__FMA__)
#define CONSTGRAD_TARGET avxfma
#elif defined(__AVX__)
#define CONSTGRAD_TARGET avx
#elif defined(__SSE4_1__)
#define CONSTGRAD_TARGET sse4
#elif defined(__SSE3__)
#define CONSTGRAD_TARGET sse3
#elif defined(__SSE2__)
#define CONSTGRAD_TARGET sse2
#elif defined(__ARM_FEATURE_SVE)
#define CONSTGRAD_TARGET sve
#elif defined(__ARM_FEATURE_DOTPROD)
#define CONSTGRAD_TARGET neondot
#elif defined(__aarch64__)
#define CONSTGRAD_TARGET neon
#else
#define CONSTGRAD_TARGET scalar
#endif

// Bad input throws in one build and traps in another, so the name also says whether there are exceptions.
#if defined(__cpp_exceptions)
#define CONSTGRAD_NAMESPACE CONSTGRAD_TARGET
#else
#define CONSTGRAD_PASTE(target, suffix) target##suffix
#define CONSTGRAD_JOIN(target, suffix) CONSTGRAD_PASTE(target, suffix)
#define CONSTGRAD_NAMESPACE CONSTGRAD_JOIN(CONSTGRAD_TARGET, _no_exceptions)
#endif
