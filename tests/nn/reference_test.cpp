// Whole training runs against loss curves that PyTorch computed in double.
#include <fstream>
#include <nlohmann/json.hpp>

#include "support/testing.hpp"

namespace {

nlohmann::json fixture(const std::string& name) {
  return nlohmann::json::parse(std::ifstream(CONSTGRAD_FIXTURES "/" + name));
}

std::vector<double> flat(const nlohmann::json& rows) {
  std::vector<double> numbers;
  for (const auto& row : rows) numbers.insert(numbers.end(), row.begin(), row.end());
  return numbers;
}

template <class Net>
Net with_weights(const nlohmann::json& weights) {
  Net net;
  cg::for_each_parameter(net, [&](std::string_view name, auto& parameter) {
    const std::vector<double> numbers = flat(weights.at(std::string(name)));
    REQUIRE(numbers.size() == parameter.size());
    for (std::size_t i = 0; i < numbers.size(); ++i) parameter.at(i) = numbers[i];
  });
  return net;
}

}  // namespace

TEST_CASE("3-4-4-1 with tanh follows the reference curve") {
  const nlohmann::json reference = fixture("lecture_mlp.json");
  auto net = with_weights<cg::MLP<3, 4, 4, 1>::with<cg::Tanh, cg::Tanh>::as<double>>(reference["weights"]);
  const std::vector<double> xs = flat(reference["inputs"]);
  const std::vector<double> ys = flat(reference["targets"]);
  CHECK(gap(net(cg::view<4, 3>(xs)), flat(reference["predictions"])) < 1e-12);

  constexpr auto loss = [](const auto& model, auto x, auto y) { return cg::mse<cg::Reduce::sum>(model(x), y); };
  cg::SGD optimizer{net, {.learning_rate = 0.1}};
  std::vector<double> curve(20);
  for (double& value : curve) value = cg::train_step(loss, net, optimizer, cg::view<4, 3>(xs), cg::view<4, 1>(ys));
  CHECK(gap(curve, flat(reference["loss_before_each_step"])) < 1e-9);
}

TEST_CASE("2-16-16-1 on two moons follows the reference curve") {
  const nlohmann::json reference = fixture("moons_mlp.json");
  auto net = with_weights<cg::MLP<2, 16, 16, 1>::as<double>>(reference["weights"]);
  const std::vector<double> xs = flat(reference["inputs"]);
  const std::vector<double> ys = flat(reference["targets"]);

  constexpr auto loss = [](const auto& model, auto x, auto y) {
    cg::Value<double> penalty = 0;
    cg::for_each_parameter(model,
                           [&](auto /*name*/, const auto& parameter) { penalty += cg::sum(cg::square(parameter)); });
    return cg::hinge(model(x), y) + 1e-4 * penalty;
  };
  cg::SGD optimizer{net};
  std::vector<double> curve;
  for (int step = 0; step < 100; ++step) {
    optimizer.options.learning_rate = 1 - (0.9 * step / 100);
    curve.push_back(cg::train_step(loss, net, optimizer, cg::view<100, 2>(xs), cg::view<100, 1>(ys)));
  }
  CHECK(gap(curve, flat(reference["loss_before_each_step"])) < 1e-9);
  CHECK(gap(curve.front(), 0.8958441028683222) < 1e-9);
  CHECK(gap(curve.back(), 0.0109783701354927) < 1e-9);
}
