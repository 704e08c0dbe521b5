// The memory of one call: all that a program knows at run time.
#pragma once

#include <array>
#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/expr/plan.hpp"
#include "constgrad/expr/trace.hpp"
#include "constgrad/expr/traversal.hpp"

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

/// The inputs of a call from outside: an address for each real tensor, and one for each integer argument.
template <class T, std::size_t Count, class... Integers>
struct ArgumentInputs {
  static constexpr std::size_t count = Count;
  std::array<const T*, Count> reals;
  hana::basic_tuple<Integers...> integers;

  template <Place Where>
  [[nodiscard]] CONSTGRAD_INLINE constexpr const auto* at() const {
    if constexpr (Where.space == Place::Space::input) {
      return reals[Where.index];
    } else {
      return hana::at_c<Where.argument>(integers);
    }
  }
};

/// The inputs of a program that runs as one step of another: that step's operands.
template <class... Pointers>
struct OperandInputs {
  static constexpr std::size_t count = sizeof...(Pointers);
  hana::basic_tuple<Pointers...> operands;

  template <Place Where>
  [[nodiscard]] CONSTGRAD_INLINE constexpr const auto* at() const {
    return hana::at_c<Where.index>(operands);
  }
};

template <class T, std::size_t Results, class Inputs>
struct Frame {
  T* workspace;
  std::array<T*, Results> results;
  Inputs inputs;
  std::array<T*, Inputs::count> gradients{};
  const T* seed = nullptr;  // The gradient of the result.
  const T* constants = nullptr;

  /// Says where the gradients of the first inputs go.
  template <std::size_t Count>
  CONSTGRAD_INLINE constexpr void send_gradients_to(const std::array<T*, Count>& addresses) {
    CONSTGRAD_UNROLL
    for (std::size_t i = 0; i != Count; ++i) gradients[i] = addresses[i];
  }

  template <Place Where>
  [[nodiscard]] CONSTGRAD_INLINE constexpr T* writable() const {
    if constexpr (Where.space == Place::Space::workspace) {
      return workspace + Where.index;
    } else if constexpr (Where.space == Place::Space::input_gradient) {
      return gradients[Where.index];
    } else if constexpr (Where.space == Place::Space::result) {
      return results[Where.index];
    } else {
      return nullptr;
    }
  }

  template <Place Where>
  [[nodiscard]] CONSTGRAD_INLINE constexpr const auto* readable() const {
    if constexpr (Where.space == Place::Space::input || Where.space == Place::Space::integer_input) {
      return inputs.template at<Where>();
    } else if constexpr (Where.space == Place::Space::constant) {
      return constants + Where.index;
    } else if constexpr (Where.space == Place::Space::seed) {
      return seed;
    } else {
      return writable<Where>();
    }
  }
};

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
