// The one kind of run-time failure in the core: data from the caller that cannot be used.
#pragma once

#include <cstddef>
#include <cstdlib>

#if defined(__cpp_exceptions)
#include <stdexcept>
#include <string>
#endif

#include "constgrad/core/compiler.hpp"

namespace constgrad::detail {

/// Throws `std::out_of_range`, or aborts in a build without exceptions.
[[noreturn]] CONSTGRAD_COLD inline void reject_index([[maybe_unused]] const char* what,
                                                     [[maybe_unused]] long long index,
                                                     [[maybe_unused]] std::size_t count) {
#if defined(__cpp_exceptions)
  throw std::out_of_range(std::string("constgrad: ") + what + " " + std::to_string(index) + " is outside 0 to " +
                          std::to_string(static_cast<long long>(count) - 1));
#else
  std::abort();
#endif
}

/// Throws `std::invalid_argument`, or aborts in a build without exceptions.
[[noreturn]] CONSTGRAD_COLD inline void reject_input([[maybe_unused]] const char* message) {
#if defined(__cpp_exceptions)
  throw std::invalid_argument(message);
#else
  std::abort();
#endif
}

/// `index` as a position among `count` things. Checked in every build.
template <class Index>
CONSTGRAD_INLINE constexpr std::size_t checked_index(const char* what, Index index, std::size_t count) {
  const auto wide = static_cast<long long>(index);
  if (static_cast<unsigned long long>(wide) >= count) reject_index(what, wide, count);
  return static_cast<std::size_t>(wide);
}

}  // namespace constgrad::detail
