// Learns a pendulum's dynamics through a Runge-Kutta rollout, then linearises the rollout as a controller would.
#include <CLI/CLI.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/io/print.hpp>
#include <constgrad/io/safetensors.hpp>
#include <iomanip>
#include <iostream>

#include "common/program.hpp"

namespace cg = constgrad;

// A state is [..., 2]: the angle and its rate. A model of the dynamics maps it to the acceleration.
using Learned = cg::MLP<2, 32, 1>::with<cg::Tanh>::as<double>;

struct Truth : cg::Module<Truth> {
  [[nodiscard]] constexpr auto forward(auto state) const {
    return (-4 * cg::sin(cg::part<0, 2>(state))) - (0.3 * cg::part<1, 2>(state));
  }
};

constexpr auto runge_kutta = [](auto state, const auto& dynamics) {
  constexpr double dt = 0.05;
  const auto rate = [&](auto at) { return cg::concat<-1>(cg::part<1, 2>(at), dynamics(at)); };
  const auto k1 = rate(state);
  const auto k2 = rate(state + (dt / 2 * k1));
  const auto k3 = rate(state + (dt / 2 * k2));
  const auto k4 = rate(state + (dt * k3));
  return state + (dt / 6 * (k1 + (2 * (k2 + k3)) + k4));
};

constexpr auto rollout = [](auto start, const auto& dynamics) { return cg::scan<20>(runge_kutta, start, dynamics); };
constexpr auto final_state = [](auto start, const auto& dynamics) { return rollout(start, dynamics)[19]; };
constexpr auto loss = [](const auto& net, auto starts) {
  return cg::mse(rollout(starts, net), rollout(starts, Truth{}));
};

int main(int argc, char** argv) {
  CLI::App app{"Learns a pendulum's dynamics, and prints the Jacobian of one second of motion."};
  std::string weights;
  std::uint64_t steps = 3000;
  app.add_option("--steps", steps)->check(CLI::Range(1, 100000000))->capture_default_str();
  app.add_option("--save", weights, "Write the weights, for 11_pendulum.py to check");
  return example::run(app, argc, argv, [&] {
    Learned net;
    cg::initialize(net, 1);
    cg::Adam optimizer{net};
    cg::Random random;
    for (std::uint64_t step = 0; step < steps; ++step) {
      cg::Tensor<double, 16, 2> starts;
      for (double& number : starts) number = (4 * random.uniform<double>()) - 2;
      optimizer.options.learning_rate = 0.02 * cg::schedule::Cosine{steps}(step);
      const double value = cg::train_step(loss, net, optimizer, starts);
      if (step % 1000 == 0 || step + 1 == steps) std::cerr << "step " << step << "  loss " << value << '\n';
    }
    if (!weights.empty()) cg::save(net, weights);
    const cg::Tensor<double, 2> start{1, 0};
    std::cerr << "the true Jacobian at " << start << ", and the learned one:\n"
              << cg::jacobian(final_state, start, Truth{}) << '\n';
    std::cout << std::setprecision(15) << cg::jacobian(final_state, start, net) << '\n';
  });
}
