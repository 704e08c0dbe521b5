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

/// Whether a model has so many tensors that code for each would be slow to compile.
template <class M>
inline constexpr bool has_many_tensors = tensor_count<M> > 16;

/// The trainable tensors in groups that share their code. If there are many, a group has all those of one size.
template <std::size_t Tensors>
struct TensorGroups {
  struct Member {
    std::size_t tensor;
    std::size_t offset;
  };

  Member members[Tensors + 1];
  std::size_t starts[Tensors + 1];
  std::size_t count;
};

template <class M>
constexpr auto group_tensors() {
  TensorGroups<tensor_count<M>> groups{};
  bool taken[tensor_count<M> + 1]{};
  std::size_t end = 0;
  for (std::size_t first = 0; first != tensor_count<M>; ++first) {
    if (taken[first] || tensor_table<M>[first].role != Role::trainable) continue;
    for (std::size_t i = first; i != (has_many_tensors<M> ? tensor_count<M> : first + 1); ++i) {
      if (tensor_table<M>[i].role != Role::trainable || tensor_table<M>[i].size != tensor_table<M>[first].size)
        continue;
      groups.members[end++] = {i, flat_layout<M>.offsets[i]};
      taken[i] = true;
    }
    groups.starts[++groups.count] = end;
  }
  return groups;
}
template <class M>
inline constexpr auto tensor_groups = group_tensors<M>();

template <class M, std::size_t First, std::size_t End, class Body>
CONSTGRAD_INLINE constexpr bool visit_group(const Body& body) {
  constexpr auto first = tensor_groups<M>.members[First];
  constexpr kernels::Constant<tensor_table<M>[first.tensor].size> size;
  if constexpr (End == First + 1) {
    body(size, first.tensor, first.offset);
  } else {
    CONSTGRAD_READABLE(groups, tensor_groups<M>);
    for (std::size_t i = First; i != End; ++i) body(size, groups.members[i].tensor, groups.members[i].offset);
  }
  return true;
}

template <class M, class Body, std::size_t... Group>
CONSTGRAD_INLINE constexpr void for_each_trainable(const Body& body, std::index_sequence<Group...> /*groups*/) {
  // A list, because clang limits a fold to 256 terms.
  [[maybe_unused]] const bool done[]{
      true, detail::visit_group<M, tensor_groups<M>.starts[Group], tensor_groups<M>.starts[Group + 1]>(body)...};
}

/// Calls `body(Constant<size>, index among the model's tensors, offset)` for each trainable tensor.
template <class M, class Body>
CONSTGRAD_INLINE constexpr void for_each_trainable(const Body& body) {
  detail::for_each_trainable<M>(body, std::make_index_sequence<tensor_groups<M>.count>{});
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
