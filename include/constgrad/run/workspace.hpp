// Scratch memory for intermediate results.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/mistakes.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/expr/apply.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// Room for `Size` numbers. It keeps nothing between calls, and serves any call that needs no more.
/// `InferenceWorkspace` and `TrainingWorkspace` work the size out.
template <Real T, std::size_t Size>
class Workspace {
 public:
  using value_type = T;
  static constexpr std::size_t size = Size;

  // Not defaulted, so that even `Workspace{}` leaves the memory untouched.
  constexpr Workspace() {}  // NOLINT(modernize-use-equals-default)
  constexpr T* data() { return elements_; }

 private:
  alignas(detail::cache_line > alignof(T) ? detail::cache_line : alignof(T)) T elements_[Size == 0 ? 1 : Size];
};

template <class W>
inline constexpr bool is_workspace = false;
template <class T, std::size_t Size>
inline constexpr bool is_workspace<Workspace<T, Size>> = true;

template <class W>
concept AnyWorkspace = is_workspace<W>;

namespace detail {

/// Reports a workspace that cannot hold `Size` numbers of type `T`.
template <class W, class T, std::size_t Size>
constexpr auto require_room() {
  if constexpr (!std::is_same_v<typename W::value_type, T>) {
    return require<false, mistake::MixedPrecision<expected_type<T>, given_type<W>>>();
  } else {
    return require<(W::size >= Size), mistake::WorkspaceBytes<expected<Size * sizeof(T)>, given<W::size * sizeof(T)>,
                                                              declare<Workspace<T, Size>>>>();
  }
}

template <class W, class T, std::size_t Size>
inline constexpr bool has_room = decltype(require_room<W, T, Size>())::value;

/// Reports a call whose workspace `W` and result do not fit the stack together.
template <class W, std::size_t ResultBytes = 0, std::size_t Bytes = sizeof(W) + ResultBytes>
inline constexpr bool fits_stack =
    decltype(require<Bytes <= max_stack_bytes,
                     mistake::StackBytes<limit<max_stack_bytes>, given<Bytes>, declare<W>>>())::value;

template <std::size_t Bytes>
inline constexpr bool result_fits_stack =
    decltype(require<Bytes <= max_stack_bytes, mistake::ResultBytes<limit<max_stack_bytes>, given<Bytes>>>())::value;

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
