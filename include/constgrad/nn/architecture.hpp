// What saved weights must agree on besides shapes: activations, and settings such as the number of heads.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/nn/activations.hpp"
#include "constgrad/reflect/traversal.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Calls `visit(path, name)` for each setting, and each activation that is a member or a template argument of a layer.
/// Calls written inside a forward function do not show here.
template <class X, class Visit>
constexpr void for_each_activation(const X& x, const Visit& visit, const Path& path = {}) {
  if constexpr (requires { typename X::Nonlinearity; }) {
    detail::for_each_activation(typename X::Nonlinearity{}, visit, path);
  } else if constexpr (std::is_empty_v<X> && requires { std::string_view(X::name); }) {
    if (!std::is_same_v<X, Identity>) visit(path, std::string_view(X::name));
  }
  if constexpr (requires { X::settings; }) {
    for (const Setting& setting : X::settings) {
      char digits[20]{};
      std::size_t count = 0;
      Path::spell_number(setting.value, [&](char digit) { digits[count++] = digit; });
      visit(Path{&path, {setting.name}}, std::string_view(digits, count));
    }
  }
  if constexpr (!ModelTensor<X>) {
    detail::for_each_member(
        x, [&](Label label, const auto& member) { detail::for_each_activation(member, visit, Path{&path, label}); });
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
