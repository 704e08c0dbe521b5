// Short names for modules.
#pragma once

#include <string_view>

#include "constgrad/core/compiler.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A module's member `name`, or else its class name without namespaces and template arguments.
template <class Named>
constexpr std::string_view name_of() {
  if constexpr (requires { std::string_view(Named::name); }) {
    return Named::name;
  } else {
    std::string_view text = CONSTGRAD_SIGNATURE;
    text.remove_prefix(text.find("Named = ") + 8);
    text = text.substr(0, text.find_first_of("<;]"));
    const auto scope = text.rfind(':');
    return scope == std::string_view::npos ? text : text.substr(scope + 1);
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
