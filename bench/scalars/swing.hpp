// A function of two scalars, for any number type: where a damped swing ends after 20 steps.
#pragma once

#include <cstddef>

#include "harness/entry.hpp"

namespace bench {

inline constexpr const char* swing_name = "gradient of 20 scalar steps";

template <class Value>
constexpr Value swing(Value angle, Value speed) {
  for (int step = 0; step < 20; ++step) {
    speed = speed * 0.98F - tanh(angle) * 0.1F;
    angle = angle + speed * 0.1F;
  }
  return angle * angle + speed * speed;
}

/// Each sum of the two slopes moves the next start. `Slopes{}(angle, speed)` computes it.
template <class Slopes>
struct Swing {
  Slopes slopes;
  float last = 0;

  double iterate(std::size_t /*i*/) { return static_cast<double>(last = slopes(0.5F + (0.01F * last), 1.0F)); }
};

}  // namespace bench
