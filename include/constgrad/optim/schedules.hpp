// Learning-rate schedules. Each maps the number of steps taken to a factor for the base rate.
#pragma once

#include <cstdint>
#include <numbers>

#include "constgrad/ops/elementary.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::schedule {

/// Rises in equal parts to 1, which step `steps - 1` reaches.
struct WarmUp {
  std::uint64_t steps = 0;
  constexpr double operator()(std::uint64_t step) const {
    return step >= steps ? 1 : static_cast<double>(step + 1) / static_cast<double>(steps);
  }
};

/// Falls by `factor` after every `every` steps: PyTorch's `StepLR`.
struct Step {
  std::uint64_t every = 1;
  double factor = 0.1;
  constexpr double operator()(std::uint64_t step) const {
    return every == 0 ? 1 : constgrad::pow(factor, step / every);
  }
};

/// After any warm-up, a straight line to `floor` at step `steps`.
struct Linear {
  std::uint64_t steps = 0;
  std::uint64_t warm_up = 0;
  double floor = 0;
  constexpr double operator()(std::uint64_t step) const {
    if (step < warm_up) return WarmUp{warm_up}(step);
    return step >= steps
               ? floor
               : floor + ((1 - floor) * static_cast<double>(steps - step) / static_cast<double>(steps - warm_up));
  }
};

/// After any warm-up, half a cosine to `floor` at step `steps`: PyTorch's `CosineAnnealingLR`.
struct Cosine {
  std::uint64_t steps = 0;
  std::uint64_t warm_up = 0;
  double floor = 0;
  constexpr double operator()(std::uint64_t step) const {
    const double left = Linear{steps, warm_up}(step);
    return step < warm_up ? left : floor + ((1 - floor) * (1 - constgrad::cos(std::numbers::pi * left)) / 2);
  }
};

/// After the warm-up, falls with the root of the step, as in "Attention Is All You Need".
struct InverseSqrt {
  std::uint64_t warm_up = 1;
  constexpr double operator()(std::uint64_t step) const {
    return step < warm_up
               ? WarmUp{warm_up}(step)
               : constgrad::sqrt(static_cast<double>(warm_up == 0 ? 1 : warm_up) / static_cast<double>(step + 1));
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::schedule
