// Dropout as a module.
#pragma once

#include "constgrad/nn/extras.hpp"
#include "constgrad/nn/module.hpp"
#include "constgrad/ops/dropout.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// `layer(x, key)` drops `Percent` in a hundred elements; a plain `layer(x)` is inference, and drops none.
template <unsigned Percent>
  requires(Percent <= 100)
struct Dropout : Module<Dropout<Percent>> {
  static constexpr unsigned dropout_percent = Percent;
  static constexpr bool uses_only_key = true;

  [[nodiscard]] constexpr auto forward(const auto& x, const detail::Extra auto&... extras) const {
    return detail::dropped<Percent>(x, extras...);
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
