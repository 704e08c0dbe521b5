// Every compiler extension that the library uses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "constgrad/core/target.hpp"

// A kernel is many tiny functions that must become one. Unoptimised builds keep them apart, and compile faster.
#if defined(__CUDA_ARCH__)
#define CONSTGRAD_LAMBDA __attribute__((always_inline))
#define CONSTGRAD_FLATTEN __attribute__((always_inline))
#elif !defined(__OPTIMIZE__) || defined(__CUDACC__)
#define CONSTGRAD_LAMBDA
#define CONSTGRAD_FLATTEN
#elif defined(__clang__)
// clang flattens one level only, so each level asks for it; that reaches users' unmarked functions too.
#define CONSTGRAD_LAMBDA __attribute__((always_inline, flatten))
#define CONSTGRAD_FLATTEN __attribute__((flatten))
#else
#define CONSTGRAD_LAMBDA
#define CONSTGRAD_FLATTEN __attribute__((flatten))
#endif

/// Marks a part of a kernel.
#define CONSTGRAD_INLINE CONSTGRAD_LAMBDA inline
/// Marks a whole kernel, compiled once and called.
#if defined(__CUDA_ARCH__)
#define CONSTGRAD_OUTLINE CONSTGRAD_INLINE  // A call would move a thread's tensors from registers to memory.
#else
#define CONSTGRAD_OUTLINE __attribute__((noinline)) CONSTGRAD_FLATTEN
#endif

#define CONSTGRAD_COLD __attribute__((noinline, cold))
/// Device code may call any constexpr function. This marks the few others that it needs.
#if defined(__CUDACC__)
#define CONSTGRAD_DEVICE __host__ __device__
#else
#define CONSTGRAD_DEVICE
#endif

#if defined(__cpp_exceptions) && !defined(__CUDA_ARCH__)
#define CONSTGRAD_THROWS 1
#else
#define CONSTGRAD_THROWS 0
#endif

#if defined(__CUDA_ARCH__)
#define CONSTGRAD_TRAP() \
  for (;;) __trap()
#else
#define CONSTGRAD_TRAP() __builtin_trap()
#endif

/// Marks a function whose call must not survive into run-time code.
#define CONSTGRAD_FORBIDDEN(message) __attribute__((error(message)))

/// Unrolls a loop whose trip count is a small constant.
#if defined(__clang__) || defined(__CUDA_ARCH__)
#define CONSTGRAD_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CONSTGRAD_UNROLL
#else
#define CONSTGRAD_UNROLL _Pragma("GCC unroll 64")
#endif

#if defined(__CUDA_ARCH__)
#define CONSTGRAD_KEEP_LOOP _Pragma("unroll 1")
#else
#define CONSTGRAD_KEEP_LOOP
#endif

/// Declares `name` for a constant of the host, which device code can read only as a local copy.
#if defined(__CUDA_ARCH__)
#define CONSTGRAD_READABLE(name, constant) constexpr auto name = constant
#else
#define CONSTGRAD_READABLE(name, constant) const auto& name = constant
#endif

/// The enclosing function's signature, with its template arguments spelled out.
#define CONSTGRAD_SIGNATURE __PRETTY_FUNCTION__

/// False for a condition that the compiler cannot evaluate: under -fsanitize=undefined, g++ cannot compare addresses.
#define CONSTGRAD_KNOWN_TRUE(condition) (__builtin_constant_p(condition) && (condition))

/// Lanes picked from two vector registers by constant indices.
#if defined(__CUDACC__)
#define CONSTGRAD_SHUFFLE nvcc_has_no_vector_registers
#else
#define CONSTGRAD_SHUFFLE __builtin_shufflevector
#endif

#define CONSTGRAD_PRAGMA(text) _Pragma(#text)
#if defined(__NVCC__)
// nvcc meets only one of these places: the friend that is no template.
#define CONSTGRAD_GCC_IGNORE_BEGIN(warning) \
  _Pragma("nv_diag_suppress 1301") _Pragma("GCC diagnostic push") CONSTGRAD_PRAGMA(GCC diagnostic ignored warning)
#define CONSTGRAD_GCC_IGNORE_END _Pragma("GCC diagnostic pop") _Pragma("nv_diag_default 1301")
#elif defined(__clang__)
#define CONSTGRAD_GCC_IGNORE_BEGIN(warning)
#define CONSTGRAD_GCC_IGNORE_END
#else
#define CONSTGRAD_GCC_IGNORE_BEGIN(warning) \
  _Pragma("GCC diagnostic push") CONSTGRAD_PRAGMA(GCC diagnostic ignored warning)
#define CONSTGRAD_GCC_IGNORE_END _Pragma("GCC diagnostic pop")
#endif

// Platforms with vector units. Data layout depends on this, and never on -march.
#if defined(__SSE2__) || defined(__aarch64__)
#define CONSTGRAD_VECTOR_PLATFORM 1
#else
#define CONSTGRAD_VECTOR_PLATFORM 0
#endif

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// What the kernels aim at.
enum class Goal : unsigned char { speed, small_code, gpu_registers };
#if defined(__CUDACC__)
inline constexpr Goal goal = Goal::gpu_registers;
#elif defined(__OPTIMIZE_SIZE__) && !CONSTGRAD_VECTOR_PLATFORM
inline constexpr Goal goal = Goal::small_code;
#else
inline constexpr Goal goal = Goal::speed;
#endif

/// A vector register of `Count` elements, as the compiler's shuffles take it.
template <class T, std::size_t Count>
struct VectorRegister {
  using type __attribute__((vector_size(Count * sizeof(T)))) = T;
};

/// Starts loading the memory some bytes after `address` into the second-level cache. It need not exist.
CONSTGRAD_INLINE void prefetch(const void* address, std::size_t bytes_ahead) {
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(address) + bytes_ahead;
  __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

#if defined(__SSE2__)
#define CONSTGRAD_FLOAT_REGISTER "+v"
#elif defined(__aarch64__)
#define CONSTGRAD_FLOAT_REGISTER "+w"
#else
#define CONSTGRAD_FLOAT_REGISTER "+r"
#endif

/// Keeps nvcc from holding on to loaded weights for a later use, when they are too many for the registers.
CONSTGRAD_DEVICE inline void forget_loads() { __asm__ volatile("" ::: "memory"); }

/// Hides a register from the optimiser, so that neither -ffast-math nor contraction rewrites arithmetic across it.
/// Emits no instruction. nvcc never reorders a sum or assumes finite numbers, so there it has nothing to do.
template <class Register>
CONSTGRAD_DEVICE CONSTGRAD_INLINE void hide([[maybe_unused]] Register& value) {
#if !defined(__CUDA_ARCH__)
  if constexpr (std::is_integral_v<Register>) {
    __asm__("" : "+r"(value));
  } else {
    __asm__("" : CONSTGRAD_FLOAT_REGISTER(value));
  }
#endif
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
