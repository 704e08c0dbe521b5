// Dropout as a module.
#pragma once

#include "constgrad/nn/module.hpp"
#include "constgrad/ops/dropout.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {

/// `layer(x, key)` drops `Percent` in a hundred elements; a plain `layer(x)` is inference, and drops none.
template <unsigned Percent>
  requires(Percent <= 100)
struct Dropout : Module<Dropout<Percent>> {
  [[nodiscard]] constexpr auto forward(const auto& x) const { return x; }
  [[nodiscard]] constexpr auto forward(const auto& x, [[maybe_unused]] const auto& key) const {
    if constexpr (Percent == 0) {
      return x;
    } else {
      return dropout(x, Percent / 100.0, key);
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_TARGET
