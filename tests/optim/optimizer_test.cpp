
#include <cfenv>

#include "support/testing.hpp"

namespace {

using Tiny = cg::MLP<3, 4, 4, 1>::with<cg::Tanh>;
constexpr cg::Tensor<float, 4, 3> xs{{{2, 3, -1}, {3, -1, 0.5}, {0.5, 1, 1}, {1, 1, -1}}};
constexpr cg::Tensor<float, 4, 1> ys{{{1}, {-1}, {-1}, {1}}};

constexpr float loss_after_training(int steps) {
  auto net = initialized<Tiny>(42);
  cg::SGD optimizer{net, {.learning_rate = 0.2F}};
  for (int i = 0; i < steps; ++i) cg::train_step(squared_error, net, optimizer, xs, ys);
  return cg::evaluate(squared_error, net, xs, ys);
}

using Weights = cg::Parameter<double, 83>;

/// Five steps of the optimizer against `rule(weight, gradient, step, state)`, the published formula on one number.
void check_rule(auto optimizer, auto rule) {
  auto weights = initialized<Weights>();
  std::vector<double> expected = numbers_of(weights);
  std::vector<std::array<double, 2>> states(expected.size());
  for (int step = 1; step <= 5; ++step) {
    const auto gradient = initialized<Weights>(static_cast<std::uint64_t>(step) + 1);
    CHECK(optimizer.step(weights, gradient));
    for (std::size_t i = 0; i < expected.size(); ++i) rule(expected[i], gradient.at(i), step, states[i]);
  }
  CHECK(gap(numbers_of(weights), expected) < 1e-14);
  CHECK(optimizer.steps() == 5);
}

void adam(double& w, double g, int step, std::array<double, 2>& state) {
  state[0] = 0.9 * state[0] + 0.1 * g;
  state[1] = 0.999 * state[1] + 0.001 * g * g;
  w -= 1e-3 * state[0] / (1 - std::pow(0.9, step)) / (std::sqrt(state[1] / (1 - std::pow(0.999, step))) + 1e-8);
}

}  // namespace

TEST_CASE("the 3-4-4-1 net trains inside a static_assert") {
  constexpr float before = loss_after_training(0);
  constexpr float after = loss_after_training(15);
  static_assert(before > 0.7F && after < 0.05F);
  CHECK(gap(loss_after_training(15), after) < 1e-5);
  static_assert(std::get<0>(cg::value_and_grad(squared_error, initialized<Tiny>(42), xs, ys)) == before);
}

TEST_CASE("optimizers follow their formulas") {
  check_rule(cg::SGD<Weights>{{.learning_rate = 0.1, .weight_decay = 0.2}},
             [](double& w, double g, int, auto&) { w -= 0.1 * (g + 0.2 * w); });
  check_rule(cg::SGD<Weights>{{.learning_rate = 0.1, .momentum = 0.9, .weight_decay = 0.2}},
             [](double& w, double g, int step, auto& state) {
               state[0] = step == 1 ? g + (0.2 * w) : (0.9 * state[0]) + g + (0.2 * w);
               w -= 0.1 * state[0];
             });
  check_rule(cg::Adam<Weights>{}, adam);
  check_rule(cg::Adam<Weights>{{.weight_decay = 0.3}},
             [](double& w, double g, int step, auto& state) { adam(w, g + (0.3 * w), step, state); });
  check_rule(cg::AdamW<Weights>{},
             [](double& w, double g, int step, auto& state) { adam(w *= 1 - 1e-5, g, step, state); });
}

TEST_CASE("clipping shortens only a long gradient, even one whose square overflows") {
  using Pair = cg::Parameter<float, 2>;
  for (const float length : {0.5F, 5.0F, 5e30F}) {
    Pair weights;
    Pair gradient;
    gradient = {0.6F * length, -0.8F * length};
    CHECK(gap(cg::gradient_norm(gradient), length) < 1e-6);
    cg::SGD{weights, {.learning_rate = 1, .max_gradient_norm = 2}}.step(weights, gradient);
    CHECK(gap(weights.tensor(), cg::Tensor<float, 2>{-0.6, 0.8} * std::min(length, 2.0F)) < 1e-6);
  }
}

TEST_CASE("a step that is not finite changes nothing, and says so") {
  using Net = cg::MLP<3, 37, 1>;
  auto net = initialized<Net>();
  auto twin = net;
  cg::Adam optimizer{net};
  cg::Adam undisturbed{twin};
  cg::train_step(squared_error, net, optimizer, xs, ys);
  cg::train_step(squared_error, twin, undisturbed, xs, ys);

  auto bad = xs;
  bad(2, 1) = static_cast<float>(not_a_number);
  CHECK(std::isnan(cg::train_step(squared_error, net, optimizer, bad, ys)));
  // A finite loss with an infinite gradient, and the reverse.
  constexpr auto steep = [](const auto& model, auto x) {
    return cg::sum(cg::sqrt(model(x) - cg::stop_gradient(model(x))));
  };
  CHECK(std::isnan(cg::train_step(steep, net, optimizer, xs)));
  CHECK(std::isnan(cg::train_step([](const auto& model, auto x, auto c) { return cg::sum(model(x)) + c; }, net,
                                  optimizer, xs, static_cast<float>(infinity))));
  for (std::size_t i = 0; i < 111; ++i) {
    Net gradient;
    gradient.layer<0>().weight.at(i) = static_cast<float>(-infinity);
    CHECK_FALSE(optimizer.step(net, gradient));
  }
  CHECK(optimizer.skipped_steps() == 114);

  cg::train_step(squared_error, net, optimizer, xs, ys);
  cg::train_step(squared_error, twin, undisturbed, xs, ys);
  CHECK(numbers_of(net) == numbers_of(twin));
}

TEST_CASE("without a gradient, state and weights decay to zero and not into denormals") {
  using Weights = cg::Parameter<float, 19>;
  const auto check = [](auto optimizer) {
    auto weights = initialized<Weights>();
    optimizer.step(weights, initialized<Weights>(2));
    for (int step = 0; step < 100000; ++step) {
      if (step == 99000) std::feclearexcept(FE_UNDERFLOW);
      optimizer.step(weights, Weights{});
    }
    CHECK(std::fetestexcept(FE_UNDERFLOW) == 0);
    CHECK(weights.tensor() == cg::Tensor<float, 19>{});
  };
  check(cg::SGD<Weights>{{.learning_rate = 0.1F, .momentum = 0.9F, .weight_decay = 0.1F}});
  check(cg::Adam<Weights>{{.learning_rate = 0.01F, .weight_decay = 0.1F}});
  check(cg::AdamW<Weights>{{.learning_rate = 0.1F, .weight_decay = 0.1F}});
  // The caller's denormals still work.
  const volatile float least = std::numeric_limits<float>::min();
  CHECK(least / 4 * 4 == least);
}
