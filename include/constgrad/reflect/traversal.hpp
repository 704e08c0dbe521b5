// Walking over the tensors of a model, with their PyTorch names.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/reflect/members.hpp"
#include "constgrad/reflect/survey.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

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
    const Path* const owner = parent->label.is_suffix ? parent->parent : parent;
    owner->spell(put);
    if (owner->parent != nullptr) put('.');
    *label.name != 0 ? spell_text(label.name, put) : spell_number(label.position, put);
    if (owner == parent) return;
    spell_text("_l", put);
    spell_number(parent->label.position, put);
  }

  static constexpr void spell_text(std::string_view text, auto put) {
    for (const char letter : text) put(letter);
  }
  static constexpr void spell_number(std::size_t number, auto put) {
    if (number >= 10) spell_number(number / 10, put);
    put(static_cast<char>('0' + (number % 10)));
  }
};

template <class X>
constexpr Role role_of(Role inherited) {
  if (requires { X::is_buffer; }) return Role::buffer;
  return is_frozen<X> ? Role::frozen : inherited;
}

/// Calls `visit(path, tensor, role)` for each tensor, in the order of declaration.
template <Role Inherited = Role::trainable, class X, class Visit>
constexpr void walk(X& x, const Visit& visit, const Path& path = {}) {
  constexpr Role role = role_of<X>(Inherited);
  if constexpr (ModelTensor<std::remove_const_t<X>>) {
    visit(path, x, std::integral_constant<Role, role>{});
  } else {
    detail::for_each_member(x,
                            [&](Label label, auto& member) { detail::walk<role>(member, visit, Path{&path, label}); });
  }
}

struct TensorInfo {
  std::size_t size;
  Role role;
  bool frozen;  // Also true of a buffer inside something `Frozen`.
};

template <class... Parts>
constexpr std::size_t list_tensors(List<Parts...> parts, Role inherited, TensorInfo* table);

/// Describes the tensors of a part, if there is a table, and counts them. It needs no object, however large the model.
template <class X>
constexpr std::size_t list_tensors([[maybe_unused]] Role inherited, [[maybe_unused]] TensorInfo* table) {
  if constexpr (ModelTensor<X>) {
    if (table != nullptr) *table = {X::size(), role_of<X>(inherited), inherited == Role::frozen || is_frozen<X>};
    return 1;
  } else {
    std::size_t count = 0;
    for (std::size_t i = 0; i < repeats<X>; ++i) {
      count += detail::list_tensors(member_types<X>(), role_of<X>(inherited), table == nullptr ? table : table + count);
    }
    return count;
  }
}

template <class... Parts>
constexpr std::size_t list_tensors(List<Parts...> /*parts*/, [[maybe_unused]] Role inherited,
                                   [[maybe_unused]] TensorInfo* table) {
  std::size_t count = 0;
  ((count += list_tensors<Parts>(inherited, table == nullptr ? table : table + count)), ...);
  return count;
}

template <class M>
inline constexpr std::size_t tensor_count = list_tensors<M>(Role::trainable, nullptr);

template <class M>
constexpr auto make_tensor_table() {
  std::array<TensorInfo, tensor_count<M>> table{};
  list_tensors<M>(Role::trainable, table.data());
  return table;
}
/// The size and role of each tensor of a model.
template <class M>
inline constexpr auto tensor_table = make_tensor_table<M>();

template <class M>
constexpr std::size_t longest_name() {
  std::size_t longest = 0;
  const M model{};
  detail::walk(model, [&](const Path& path, const auto& /*tensor*/, Role /*role*/) {
    std::size_t letters = 0;
    path.spell([&](char /*letter*/) { ++letters; });
    longest = letters > longest ? letters : longest;
  });
  return longest;
}

template <class M>
constexpr std::size_t count_elements(Role role) {
  std::size_t count = 0;
  for (const TensorInfo& tensor : tensor_table<M>) count += tensor.role == role ? tensor.size : 0;
  return count;
}

/// Calls `visit(tensor)` for each tensor. This is `walk` for the hot path: no names, and little to compile.
template <class X, class Visit>
CONSTGRAD_INLINE constexpr void scan_tensors([[maybe_unused]] X& x, [[maybe_unused]] Visit& visit) {
  if constexpr (ModelTensor<std::remove_const_t<X>>) {
    visit(x);
  } else if constexpr (!std::is_empty_v<X>) {
    detail::for_each_member(
        x, [&](Label /*label*/, auto& member) CONSTGRAD_LAMBDA { detail::scan_tensors(member, visit); });
  }
}

/// Writes the address of each tensor's storage.
template <class M, class Pointer>
CONSTGRAD_INLINE constexpr void list_addresses(M& model, Pointer* next) {
  const auto note = [&](auto& tensor) CONSTGRAD_LAMBDA { *next++ = tensor.storage().data(); };
  detail::scan_tensors(model, note);
}

template <class M>
CONSTGRAD_INLINE constexpr auto addresses(M& model) {
  using T = NumberOf<std::remove_const_t<M>>;
  std::array<std::conditional_t<std::is_const_v<M>, const T*, T*>, tensor_count<std::remove_const_t<M>>> result{};
  detail::list_addresses(model, result.data());
  return result;
}

/// For a model without tensors, or after a mistake in it, any number type will do.
template <class M>
using NumberOrFloat = std::conditional_t<Real<NumberOf<M>>, NumberOf<M>, float>;

template <class M>
concept SoundModel = !std::is_same_v<NumberOf<std::remove_const_t<M>>, Invalid>;

}  // namespace detail

/// The numbers that an optimizer updates.
template <Model M>
inline constexpr std::size_t trainable_parameter_count =
    detail::SoundModel<M> ? detail::count_elements<M>(Role::trainable) : 0;

/// Trainable and frozen numbers; as in PyTorch, buffers are not parameters.
template <Model M>
inline constexpr std::size_t parameter_count = trainable_parameter_count<M> + detail::count_elements<M>(Role::frozen);

/// Calls `visit(name, tensor, role)` for each parameter and buffer. The name lives only during the call.
template <class M, class Visit>
  requires Model<std::remove_const_t<M>>
constexpr void for_each_tensor(M& model, Visit visit) {
  if constexpr (detail::SoundModel<M>) {
    detail::walk(model, [&](const detail::Path& path, auto& tensor, auto role) {
      char name[kernels::Constant<detail::longest_name<std::remove_const_t<M>>()>::value + 1]{};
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
  constgrad::for_each_tensor(model, [&](std::string_view name, auto& tensor, auto role) {
    if constexpr (decltype(role)::value != Role::buffer) visit(name, tensor);
  });
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
