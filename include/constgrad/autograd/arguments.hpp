// The addresses in the arguments of a call, as the frame that a program runs in.
#pragma once

#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <cstddef>
#include <type_traits>

#include "constgrad/autograd/trace.hpp"
#include "constgrad/core/compiler.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/reflect/traversal.hpp"
#include "constgrad/run/frame.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Writes the addresses of an argument's tensors, or of its gradient's.
template <class X, class Pointer>
CONSTGRAD_INLINE constexpr void list_inputs([[maybe_unused]] X& x, [[maybe_unused]] Pointer* addresses) {
  using Type = std::remove_const_t<X>;
  if constexpr (Model<Type>) {
    detail::list_addresses(x, addresses);
  } else if constexpr (Real<Type>) {
    *addresses = &x;
  } else if constexpr (Real<ElementOf<Type>>) {
    *addresses = x.data();
  }
}

/// The elements of an integer argument, whose type differs from the program's numbers.
template <class X>
CONSTGRAD_INLINE constexpr auto integers_of([[maybe_unused]] const X& x) {
  if constexpr (std::is_integral_v<X>) {
    return &x;
  } else if constexpr (std::is_integral_v<ElementOf<X>>) {
    return static_cast<const ElementOf<X>*>(x.data());
  } else {
    return nullptr;
  }
}

/// A frame that reads these arguments. The caller says where gradients go.
template <class T, std::size_t Results, class... X>
CONSTGRAD_INLINE constexpr auto frame_for(T* workspace, std::array<T*, Results> results, const X&... x) {
  Frame<T, Results, ArgumentInputs<T, (PlaceholderFor<X>::inputs + ... + 0), decltype(detail::integers_of(x))...>>
      frame{workspace, results, {{}, hana::make_basic_tuple(detail::integers_of(x)...)}};
  [[maybe_unused]] const T** next = frame.inputs.reals.data();
  ((detail::list_inputs(x, next), next += PlaceholderFor<X>::inputs), ...);
  return frame;
}

/// The slot of the first input that an argument brings.
template <std::size_t Argument, class... X>
constexpr std::size_t first_input() {
  std::size_t position = 0;
  std::size_t first = 0;
  ((first += ++position <= Argument ? PlaceholderFor<X>::inputs : 0), ...);
  return first;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
