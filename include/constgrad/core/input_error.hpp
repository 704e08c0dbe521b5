// The one kind of run-time failure in the core: data from the caller that cannot be used.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"

#if CONSTGRAD_THROWS
#include <cstdio>
#include <stdexcept>
#endif

namespace constgrad {

/// In a build without exceptions, bad input calls this if it is set, and then traps. It may log, reset or `longjmp`.
inline void (*on_bad_input)(const char* message) = nullptr;

}  // namespace constgrad

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Throws `std::invalid_argument`. Without exceptions it calls `on_bad_input`; in a CUDA kernel it fails the launch.
[[noreturn]] CONSTGRAD_COLD CONSTGRAD_DEVICE inline void reject_input([[maybe_unused]] const char* message) {
#if CONSTGRAD_THROWS
  throw std::invalid_argument(message);
#else
#if !defined(__CUDA_ARCH__)
  if (on_bad_input != nullptr) on_bad_input(message);
#endif
  CONSTGRAD_TRAP();
#endif
}

/// The same with `std::out_of_range`. Without exceptions, the message is only `what` was out of range.
[[noreturn]] CONSTGRAD_COLD CONSTGRAD_DEVICE inline void reject_index(const char* what,
                                                                      [[maybe_unused]] long long index,
                                                                      [[maybe_unused]] std::size_t count) {
#if CONSTGRAD_THROWS
  // Not through std::string, whose inline functions files with different -march flags would share.
  char message[160];
  std::snprintf(message, sizeof message, "constgrad: %s %lld is outside 0 to %lld", what, index,
                static_cast<long long>(count) - 1);
  throw std::out_of_range(message);
#else
  reject_input(what);
#endif
}

[[noreturn]] CONSTGRAD_COLD CONSTGRAD_DEVICE inline void reject_rows([[maybe_unused]] std::size_t count,
                                                                     [[maybe_unused]] std::size_t width) {
#if CONSTGRAD_THROWS
  char message[160];
  std::snprintf(message, sizeof message, "constgrad: %zu numbers do not make whole rows of %zu", count, width);
  reject_input(message);
#else
  reject_input("constgrad: the numbers do not make whole rows");
#endif
}

/// How many rows of `width` there are in `count` numbers, which must leave none over.
constexpr std::size_t whole_rows(std::size_t count, std::size_t width) {
  if (count % width != 0) reject_rows(count, width);
  return count / width;
}

/// `index` as a position among `count` things. Checked in every build.
template <class Index>
CONSTGRAD_INLINE constexpr std::size_t checked_index(const char* what, Index index, std::size_t count) {
  if constexpr (std::is_same_v<Index, float>) {
    if (count > 1U << 24U && index >= 0x1p24F)
      reject_input("constgrad: an index was rounded to float. Pass it as an argument of its own");
  }
  const auto wide = static_cast<long long>(index);
  if (static_cast<unsigned long long>(wide) >= count) reject_index(what, wide, count);
  return static_cast<std::size_t>(wide);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
