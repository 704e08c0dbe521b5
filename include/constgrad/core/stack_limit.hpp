// How much of the stack a call may take.
#pragma once

#include <cstddef>

#include "constgrad/core/target.hpp"

// Each default leaves at least a quarter of an ordinary thread's stack to the kernels and the caller.
#if defined(CONSTGRAD_MAX_STACK_BYTES)
// The caller has chosen.
#elif defined(__wasm__)
#define CONSTGRAD_MAX_STACK_BYTES (8 << 10)  // Of 64 KiB.
#elif defined(__APPLE__)
#define CONSTGRAD_MAX_STACK_BYTES (256 << 10)  // Of 512 KiB.
#elif defined(_WIN32) || defined(__ANDROID__)
#define CONSTGRAD_MAX_STACK_BYTES (448 << 10)  // Of 1 MiB.
#elif defined(__GLIBC__)
#define CONSTGRAD_MAX_STACK_BYTES (1536 << 10)  // Of 8 MiB, or of 2 MiB when the main stack is unlimited.
#else
#define CONSTGRAD_MAX_STACK_BYTES (32 << 10)  // Of musl's 128 KiB. Without an operating system, set it.
#endif

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// The most stack that a call takes for its workspace, gradient and result together.
constexpr std::size_t max_stack_bytes = CONSTGRAD_MAX_STACK_BYTES;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
