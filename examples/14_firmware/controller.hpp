// A policy that adapts its last layer to a changed plant. The host and the device run this same code.
#pragma once

#include <constgrad/constgrad.hpp>
#include <cstddef>

namespace firmware {

namespace cg = constgrad;

using Policy = cg::MLP<18, 64, 64, 4>::with<cg::Tanh>;
using Head = Policy::LayerAt<4>;

using Sensors = cg::Tensor<float, 18>;
using Action = cg::Tensor<float, 4>;

inline Sensors read_sensors(cg::Random& random) {
  Sensors x;
  for (float& number : x) number = (2 * random.uniform<float>()) - 1;
  return x;
}

/// The action that a plant with this gain calls for.
inline Action ideal_action(const Sensors& x, float gain) {
  return cg::tanh(cg::slice<0, 0, 4>(x) - cg::slice<0, 14, 18>(x)) * gain;
}

/// The policy with another last layer. It is an argument that gets no gradient, so it stays in flash.
inline constexpr auto head_loss = [](const Head& head, const Policy& policy, auto x, auto y) {
  return cg::mse(head(cg::tanh(policy.layer<2>()(cg::tanh(policy.layer<0>()(x))))), y);
};

/// All that lives in RAM.
struct Controller {
  Head head;
  cg::Adam<Head> optimizer{{.learning_rate = 3e-3F}};
  cg::TrainingWorkspace<decltype(head_loss), Head, Policy, Sensors, Action> workspace;
};

/// What a run shows, as a model so that the host's can be exported too.
struct Results {
  BOOST_HANA_DEFINE_STRUCT(Results, (cg::Buffer<float, 4>, action), (cg::Buffer<float, 2>, losses), (Head, head));
};

/// Acts once, and then adapts to a plant with half the gain. The losses are those before and after.
inline void run(const Policy& policy, Controller& controller, Results& results) {
  cg::Random random{7};
  const Sensors probe = read_sensors(random);
  const auto probe_loss = [&] {
    return cg::evaluate(controller.workspace, head_loss, controller.head, policy, probe, ideal_action(probe, 0.5F));
  };
  results.action = policy(controller.workspace, probe);
  controller.head = policy.layer<4>();
  results.losses(0) = probe_loss();
  for (int step = 0; step < 300; ++step) {
    const Sensors x = read_sensors(random);
    cg::train_step(controller.workspace, head_loss, controller.head, controller.optimizer, policy, x,
                   ideal_action(x, 0.5F));
  }
  results.losses(1) = probe_loss();
  results.head = controller.head;
}

}  // namespace firmware
