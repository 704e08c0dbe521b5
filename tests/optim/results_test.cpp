// What a training step gives and keeps besides the weights.
#include <tuple>

#include "support/testing.hpp"

namespace {

/// Subtracts a running mean of its inputs.
struct Centre : cg::Module<Centre> {
  BOOST_HANA_DEFINE_STRUCT(Centre, (cg::Buffer<double, 2>, mean), (cg::Buffer<double>, calls),
                           (cg::Parameter<double, 2>, gain));

  [[nodiscard]] constexpr auto forward(const auto& x) const {
    mean.update([&](auto so_far) { return (so_far + cg::mean<0>(x)) / 2; });
    calls.update([](auto so_far) { return so_far + 1; });
    return (x - mean) * gain;
  }
};

constexpr cg::Tensor<double, 2, 2> inputs{{1, 2}, {3, 6}};
constexpr auto once = [](const auto& net, auto x) { return cg::sum(net(x)); };

}  // namespace

TEST_CASE("a loss returns further results, and only the first has a gradient") {
  using Net = cg::Linear<2, 1, double>;
  constexpr auto loss = [](const auto& net, auto x) {
    const auto y = net(x);
    return std::tuple{cg::sum(y), cg::mean(y > 0), y};
  };
  Net net = initialized<Net>();
  Net expected = net;
  const auto outputs = net(inputs);
  cg::SGD<Net> optimizer;
  const auto [value, share, y] = cg::train_step(loss, net, optimizer, inputs);
  CHECK(value == cg::train_step(once, expected, optimizer, inputs));
  CHECK(share == cg::mean(outputs > 0));
  CHECK(y == outputs);
  CHECK(numbers_of(net) == numbers_of(expected));
  check_passes(cg::check_gradient(loss, net, inputs));
}

TEST_CASE("a buffer takes its updates only if the step is taken") {
  Centre net;
  cg::SGD<Centre> optimizer{{.learning_rate = 1}};
  CHECK(net(inputs) == cg::Tensor<double, 2, 2>{});
  cg::value_and_grad(once, net, inputs);
  CHECK(net.calls() == 0);

  cg::train_step(once, net, optimizer, inputs);
  CHECK(numbers_of(net) == std::vector<double>{1, 2, 1, -4, -8});

  auto bad = inputs;
  bad[0] = infinity;
  CHECK(std::isnan(cg::train_step(once, net, optimizer, bad)));
  CHECK(numbers_of(net) == std::vector<double>{1, 2, 1, -4, -8});

  cg::train_step([](const auto& model, auto x) { return cg::sum(model(x) + model(x * 2)); }, net, optimizer, inputs);
  CHECK(net.mean.tensor() == cg::Tensor<double, 2>{2.75, 5.5});
  CHECK(net.calls() == 3);
}

TEST_CASE("an update that is not finite skips the step, and frozen modules and other models keep their buffers") {
  std::tuple<Centre, cg::Frozen<Centre>> net;
  const Centre other{};
  cg::SGD optimizer{net};
  constexpr auto loss = [](const auto& model, const auto& teacher, auto x, auto count) {
    std::get<0>(model).calls.update(count);
    return cg::sum(std::get<1>(model)(x) + (teacher(x) * std::get<0>(model).gain));
  };
  CHECK(std::isnan(cg::train_step(loss, net, optimizer, other, inputs, infinity)));
  CHECK(cg::train_step(loss, net, optimizer, other, inputs, 5.0) == 0);
  CHECK(std::get<0>(net).calls() == 5);
  CHECK(std::get<1>(net).calls() == 0);
}
