#include "support/testing.hpp"

namespace {

using Scalar = cg::Value<double>;

}  // namespace

TEST_CASE("a weighted sum, and its ReLU") {
  cg::Neuron<2> sum;
  sum.weight = {0.5, -1};
  sum.bias = {0.25};
  CHECK(sum(cg::Tensor<float, 2>{2, 3}) == -1.75F);
  CHECK(sum(cg::Tensor<float, 2>{2, -3}) == 4.25F);
  const cg::Neuron<2, cg::ReLU> rectified{{}, sum.weight, sum.bias};
  CHECK(rectified(cg::Tensor<float, 2, 2>{{{2, 3}, {2, -3}}}) == cg::Tensor<float, 2>{0, 4.25});
}

TEST_CASE("one tanh neuron") {
  constexpr auto sum = [](auto x1, auto x2, auto w1, auto w2, auto b) { return x1 * w1 + x2 * w2 + b; };
  constexpr auto neuron = [](auto... x) { return cg::tanh(decltype(sum){}(x...)); };
  constexpr double bias = 6.8813735870195432;
  CHECK(gap(cg::evaluate(sum, 2.0, 0.0, -3.0, 1.0, bias), 0.8814) < 5e-5);
  const auto [y, x1, x2, w1, w2, b] = cg::value_and_grad<0, 1, 2, 3, 4>(neuron, 2.0, 0.0, -3.0, 1.0, bias);
  CHECK(gap(y, 0.7071) < 5e-5);
  CHECK(gap(std::array{x1, x2, w1, w2, b}, std::array{-1.5, 0.5, 1.0, 0.0, 0.5}) < 1e-12);
}

TEST_CASE("tanh and its slope") {
  CHECK(gap(cg::tanh(cg::Tensor<float, 4>{0.5, 1, 2, -3}), std::array{0.4621, 0.7616, 0.9640, -0.9951}) < 5e-5);
  const auto [sum, slopes] =
      cg::value_and_grad([](auto x) { return cg::sum(cg::tanh(x)); }, cg::Tensor<float, 3>{0, 3, 5});
  CHECK(gap(slopes, std::array{1.0, 0.0099, 0.00018}) < 5e-5);
  CHECK(gap(slopes[2], 0.00018) < 5e-6);
}

TEST_CASE("two linear neurons are one") {
  cg::MLP<1, 1, 1>::with<cg::Identity> net;
  net.layer<0>().weight(0, 0) = 2;
  net.layer<0>().bias(0) = 1;
  net.layer<2>().weight(0, 0) = 3;
  net.layer<2>().bias(0) = -4;
  CHECK(net(cg::Tensor<float, 3, 1>{{{0}, {1}, {-2}}}) == cg::Tensor<float, 3, 1>{{{-1}, {5}, {-13}}});
}

TEST_CASE("compound assignment, and any choice of arguments") {
  constexpr auto f = [](Scalar a, Scalar b) {
    a += a * b;
    return a * a;
  };
  STATIC_REQUIRE(cg::value_and_grad<0, 1>(f, 3.0, 4.0) == std::tuple{225.0, 150.0, 90.0});
  STATIC_REQUIRE(cg::value_and_grad<1, 0>(f, 3.0, 4.0) == std::tuple{225.0, 90.0, 150.0});
  STATIC_REQUIRE(cg::value_and_grad<1>(f, 3.0, 4.0) == std::tuple{225.0, 90.0});
}

TEST_CASE("a loop of 300 steps that reuses each result") {
  constexpr auto logistic_map = [](Scalar y) {
    for (int i = 0; i < 300; ++i) y = 3.0 * y * (1 - y);
    return y;
  };
  double y = 0.3;
  double slope = 1;
  for (int i = 0; i < 300; ++i) {
    slope *= 3 * (1 - (2 * y));
    y = 3 * y * (1 - y);
  }
  const auto [value, gradient] = cg::value_and_grad(logistic_map, 0.3);
  CHECK(gap(value, y) < 1e-12);
  CHECK(gap(gradient, slope) < 1e-12);
}

TEST_CASE("gradients accumulate until they are zeroed") {
  using Net = cg::MLP<3, 5, 2>::as<double>;
  const auto net = initialized<Net>();
  const auto x = random_tensor<double, 4, 3>(1);
  const auto y = random_tensor<double, 4, 2>(2);
  const auto [value, whole] = cg::value_and_grad(squared_error, net, x, y);
  Net total;
  double sum = 0;
  for (std::size_t row = 0; row < 4; ++row)
    sum += cg::accumulate_grad(total, squared_error, net, cg::view<3>(&x(row, 0)), cg::view<2>(&y(row, 0)));
  std::vector<double> expected = numbers_of(whole);
  for (double& number : expected) number *= 4;
  CHECK(gap(sum, 4 * value) < 1e-15);
  CHECK(gap(numbers_of(total), expected) < 1e-15);
  cg::zero_grad(total);
  CHECK(numbers_of(total) == numbers_of(Net{}));
}

TEST_CASE("the caller's gradient is overwritten, also where the loss does not reach") {
  using Net = cg::MLP<2, 2, 1>;
  constexpr auto penalty = [](const auto& net) { return cg::sum(cg::square(net.template layer<0>().weight)); };
  const auto net = initialized<Net>();
  auto gradient = initialized<Net>(2);
  cg::TrainingWorkspace<decltype(penalty), Net> workspace;
  cg::value_and_grad(workspace, gradient, penalty, net);
  CHECK(gradient.layer<0>().weight.tensor() == net.layer<0>().weight.tensor() * 2);
  CHECK(gradient.layer<2>().weight.tensor() == cg::Tensor<float, 1, 2>{});
}
