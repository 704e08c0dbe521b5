// A damped oscillator as a loss: u'' + 2 u' + 37 u = 0 with u(0) = 1 and u'(0) = 0.
#pragma once

#include <constgrad/constgrad.hpp>

namespace example {

namespace cg = constgrad;

using Oscillator = cg::MLP<1, 32, 32, 1>::with<cg::Tanh>;

/// [Points, 1] -> [Points, 1]. This form meets both initial conditions whatever the network says.
inline constexpr auto solution = [](auto t, const auto& net) { return 1 + (10 * t * t * net(t)); };
inline constexpr auto with_speed = [](auto t, const auto& net) {
  const auto [u, first] = cg::jvp(solution, t, decltype(t)(1), net);
  return cg::stack(u, first);
};

inline constexpr auto oscillator_loss = [](const auto& net, auto t) {
  const auto [values, slopes] = cg::jvp(with_speed, t, decltype(t)(1), net);
  return cg::mean(cg::square(slopes[1] + (2 * values[1]) + (37 * values[0])));
};

}  // namespace example
