// From a length known at run time to code compiled for it.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/input_error.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// Calls `body` with the first of the rising lengths that holds `length`, as a `std::integral_constant`. Pad to that,
/// and a short batch does not pay for the longest. A length beyond the last throws `std::out_of_range`.
template <std::size_t First, std::size_t... Longer, class Body>
  requires((First < Longer) && ...)
constexpr decltype(auto) with_length(std::size_t length, Body body) {
  if constexpr (sizeof...(Longer) > 0) {
    if (length > First) return constgrad::with_length<Longer...>(length, body);
  } else {
    detail::checked_index("sequence length", length, First + 1);
  }
  return body(std::integral_constant<std::size_t, First>{});
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
