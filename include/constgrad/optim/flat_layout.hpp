// A model's trainable tensors side by side in one array: the layout of optimizer state, and of a step's gradient.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/graph/arena.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/kernels/shares.hpp"
#include "constgrad/reflect/traversal.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A tensor of four cache lines or more takes whole lines; padding smaller ones would waste too much.
template <class T>
struct FlatSize {
  static constexpr std::size_t line = kernels::divide_up(cache_line, sizeof(T));
  static constexpr std::size_t boundary(std::size_t size) { return size >= 4 * line || size % line == 0 ? line : 1; }
  static constexpr std::size_t padded(std::size_t size) { return round_up(size, boundary(size)); }
};

template <std::size_t Tensors>
struct FlatLayout {
  std::array<std::size_t, Tensors> offsets;
  std::size_t size;
  std::size_t alignment;
};

/// The tensors that take whole lines come first, so that no gaps are needed.
template <class M>
constexpr auto lay_out_flat() {
  using T = NumberOrFloat<M>;
  FlatLayout<tensor_count<M>> layout{{}, 0, alignof(T)};
  for (const bool lined : {true, false}) {
    for (std::size_t i = 0; i < tensor_count<M>; ++i) {
      const TensorInfo tensor = tensor_table<M>[i];
      if (tensor.role != Role::trainable || (FlatSize<T>::boundary(tensor.size) > 1) != lined) continue;
      layout.offsets[i] = layout.size;
      layout.size += FlatSize<T>::padded(tensor.size);
      if (lined) layout.alignment = cache_line;
    }
  }
  return layout;
}
template <class M>
inline constexpr auto flat_layout = lay_out_flat<M>();

template <std::size_t Count, std::size_t Tensor, std::size_t Offset, class Body>
CONSTGRAD_INLINE constexpr bool visit_if_any([[maybe_unused]] const Body& body) {
  if constexpr (Count > 0) body(kernels::Constant<Count>{}, Tensor, Offset);
  return true;
}

template <class M, class Body, std::size_t... I>
CONSTGRAD_INLINE constexpr void for_each_trainable(const Body& body, std::index_sequence<I...> /*tensors*/) {
  // A list, because clang limits a fold to 256 terms.
  [[maybe_unused]] const bool done[]{
      true, detail::visit_if_any < tensor_table<M>[I].role == Role::trainable ? tensor_table<M>[I].size : 0, I,
      flat_layout<M>.offsets[I] > (body)...};
}

/// Calls `body(Constant<size>, index among the model's tensors, offset)` for each trainable tensor.
template <class M, class Body>
CONSTGRAD_INLINE constexpr void for_each_trainable(const Body& body) {
  detail::for_each_trainable<M>(body, std::make_index_sequence<tensor_count<M>>{});
}

/// Where each tensor lies in `flat`; null if it is not trained.
template <class M, class T>
CONSTGRAD_INLINE constexpr std::array<T*, tensor_count<M>> flat_addresses(T* flat) {
  std::array<T*, tensor_count<M>> tensors{};
  for_each_trainable<M>([&](std::size_t /*count*/, std::size_t tensor, std::size_t offset)
                            CONSTGRAD_LAMBDA { tensors[tensor] = flat + offset; });
  return tensors;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
