// A step early in training, beside one after 100,000 steps in which half the weights had no gradient.
#include <cstddef>
#include <string>

#include "constgrad/constgrad.hpp"
#include "harness/entry.hpp"

namespace {

namespace cg = constgrad;
using Net = cg::MLP<32, 32, 4>;

template <class Optimizer>
struct Run {
  Net net;
  Optimizer optimizer{{.learning_rate = 0.01F, .weight_decay = 0.1F}};
  cg::Tensor<float, 8, 32> x;
  cg::Tensor<float, 8, 4> y;

  explicit Run(std::size_t steps) {
    if constexpr (requires { optimizer.options.momentum; }) optimizer.options.momentum = 0.9F;
    cg::initialize(net, 1);
    cg::Random random;
    for (float& number : x) number = random.uniform<float>();
    for (float& number : y) number = random.uniform<float>();
    iterate(0);
    for (std::size_t i = 0; i < x.size(); i += 2) x[i] = 0;
    for (std::size_t i = 1; i < steps; ++i) iterate(i);
  }

  double iterate(std::size_t /*i*/) {
    constexpr auto loss = [](const auto& model, auto a, auto b) { return cg::mse(model(a), b); };
    return static_cast<double>(cg::train_step(loss, net, optimizer, x, y));
  }
};

/// Goes back to its age every 100 steps, so that timing does not age it.
template <class Optimizer, std::size_t Steps>
struct Aged {
  static constexpr std::size_t checked_iterations = 0;
  static const Run<Optimizer>& start() {
    static const Run<Optimizer> aged(Steps);
    return aged;
  }
  Run<Optimizer> run = start();

  double iterate(std::size_t i) {
    if (i % 100 == 0) run = start();
    return run.iterate(i);
  }
};

template <class Optimizer>
bool enter_ages(const std::string& name) {
  const std::string workload = "train 32-32-4, " + name + ", after 100 steps";
  return bench::enter<Aged<Optimizer, 100>>(workload, bench::ours) &&
         bench::enter<Aged<Optimizer, 100000>>(workload, "constgrad, after 100,000");
}

const bool entered = enter_ages<cg::Adam<Net>>("Adam") && enter_ages<cg::SGD<Net>>("momentum");

}  // namespace
