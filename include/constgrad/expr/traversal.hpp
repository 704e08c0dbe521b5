// Walking over the tensors of a model, with their PyTorch names.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/members.hpp"

namespace constgrad {

enum class Role : unsigned char { trainable, frozen, buffer };

namespace detail {

/// The way from the model to one of its parts.
struct Path {
  const Path* parent = nullptr;
  Label label;

  /// Calls `put` with each character of the dotted name.
  template <class Put>
  constexpr void spell(Put put) const {
    if (parent == nullptr) return;
    parent->spell(put);
    if (parent->parent != nullptr) put('.');
    if (label.name != nullptr) {
      for (const char letter : std::string_view(label.name)) put(letter);
      return;
    }
    std::size_t power = 1;
    while (power * 10 <= label.position) power *= 10;
    for (; power != 0; power /= 10) put(static_cast<char>('0' + (label.position / power % 10)));
  }
};

/// Calls `visit(path, tensor, role)` for each tensor, in the order of declaration.
template <Role Inherited = Role::trainable, class X, class Visit>
CONSTGRAD_INLINE constexpr void walk(X& x, const Visit& visit, const Path& path = {}) {
  constexpr Role role = is_frozen<X> ? Role::frozen : Inherited;
  if constexpr (ModelTensor<std::remove_const_t<X>>) {
    visit(path, x, std::integral_constant<Role, requires { X::is_buffer; } ? Role::buffer : role>{});
  } else {
    for_each_member(x, [&](Label label, auto& member) CONSTGRAD_LAMBDA { walk<role>(member, visit, Path{&path, label}); });
  }
}

struct TensorInfo {
  std::size_t size;
  Role role;
};

struct Census {
  std::size_t tensors = 0;
  std::size_t longest_name = 0;
};

template <class M>
constexpr Census take_census() {
  Census census;
  const M model{};
  walk(model, [&](const Path& path, const auto& /*tensor*/, Role /*role*/) {
    std::size_t letters = 0;
    path.spell([&](char /*letter*/) { ++letters; });
    census = {census.tensors + 1, letters > census.longest_name ? letters : census.longest_name};
  });
  return census;
}
template <class M>
inline constexpr Census census = take_census<M>();

template <class M>
constexpr auto list_tensors() {
  std::array<TensorInfo, census<M>.tensors> table{};
  std::size_t next = 0;
  const M model{};
  walk(model, [&](const Path& /*path*/, const auto& tensor, Role role) { table[next++] = {tensor.size(), role}; });
  return table;
}
/// The size and role of each tensor of a model.
template <class M>
inline constexpr auto tensor_table = list_tensors<M>();

template <class M>
constexpr std::size_t count_elements(Role role) {
  std::size_t count = 0;
  for (const TensorInfo& tensor : tensor_table<M>) count += tensor.role == role ? tensor.size : 0;
  return count;
}

/// Writes the address of each tensor's storage.
template <class M, class Pointer>
CONSTGRAD_INLINE constexpr void list_addresses(M& model, Pointer* next) {
  walk(model, [&](const Path& /*path*/, auto& tensor, Role /*role*/) CONSTGRAD_LAMBDA { *next++ = tensor.storage().data(); });
}

template <class M>
CONSTGRAD_INLINE constexpr auto addresses(M& model) {
  using T = NumberOf<std::remove_const_t<M>>;
  std::array<std::conditional_t<std::is_const_v<M>, const T*, T*>, census<std::remove_const_t<M>>.tensors> result{};
  list_addresses(model, result.data());
  return result;
}

template <class M>
concept SoundModel = !std::is_same_v<NumberOf<std::remove_const_t<M>>, Invalid>;

}  // namespace detail

/// The numbers that an optimizer updates.
template <Model M>
inline constexpr std::size_t trainable_parameter_count = detail::SoundModel<M> ? detail::count_elements<M>(Role::trainable) : 0;

/// Trainable and frozen numbers; as in PyTorch, buffers are not parameters.
template <Model M>
inline constexpr std::size_t parameter_count = trainable_parameter_count<M> + detail::count_elements<M>(Role::frozen);

/// Calls `visit(name, tensor, role)` for each parameter and buffer. The name lives only during the call.
template <class M, class Visit>
  requires Model<std::remove_const_t<M>>
constexpr void for_each_tensor(M& model, Visit visit) {
  if constexpr (detail::SoundModel<M>) {
    detail::walk(model, [&](const detail::Path& path, auto& tensor, auto role) {
      char name[detail::census<std::remove_const_t<M>>.longest_name + 1]{};
      std::size_t length = 0;
      path.spell([&](char letter) { name[length++] = letter; });
      visit(std::string_view(name, length), tensor, role);
    });
  }
}

/// Calls `visit(name, parameter)` for each parameter, like PyTorch's `named_parameters`.
template <class M, class Visit>
  requires Model<std::remove_const_t<M>>
constexpr void for_each_parameter(M& model, Visit visit) {
  for_each_tensor(model, [&](std::string_view name, auto& tensor, auto role) {
    if constexpr (decltype(role)::value != Role::buffer) visit(name, tensor);
  });
}

}  // namespace constgrad
