// What saved weights must agree on besides shapes: the activations between them.
#pragma once

#include <string_view>
#include <type_traits>

#include "constgrad/expr/traversal.hpp"
#include "constgrad/nn/activations.hpp"

namespace constgrad::detail {

/// Calls `visit(path, name)` for each activation that is a member or a template argument of a layer. Calls written
/// inside a forward function do not show here.
template <class X, class Visit>
constexpr void for_each_activation(const X& x, const Visit& visit, const Path& path = {}) {
  if constexpr (requires { typename X::Nonlinearity; }) {
    for_each_activation(typename X::Nonlinearity{}, visit, path);
  } else if constexpr (std::is_empty_v<X> && requires { std::string_view(X::name); }) {
    if (!std::is_same_v<X, Identity>) visit(path, std::string_view(X::name));
  }
  if constexpr (!ModelTensor<X>) {
    for_each_member(x, [&](Label label, const auto& member) { for_each_activation(member, visit, Path{&path, label}); });
  }
}

}  // namespace constgrad::detail
