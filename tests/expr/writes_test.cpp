// Writes to parts of values and tensors, and results that overlap their arguments.
#include <constgrad/train/predict.hpp>

#include "support/testing.hpp"

TEST_CASE("assigning to x[i] in a traced function gives what it gives on a tensor") {
  constexpr auto pendulum = [](auto s) {
    auto d = s;
    d[0] = s[1];
    d[1] = -cg::sin(s[0]);
    d[1] += 10;
    d[2] *= d[0];
    return d;
  };
  const cg::Tensor<double, 3> s{1, 2, 3};
  CHECK(gap(cg::evaluate(pendulum, s), pendulum(s)) < 1e-15);
  CHECK(gap(cg::jacobian(pendulum, s), std::vector<double>{0, 1, 0, -std::cos(1), 0, 0, 0, 3, 2}) < 1e-15);
}

TEST_CASE("a value is filled item by item, from numbers and from results") {
  constexpr auto rotation = [](cg::Value<double> angle) {
    cg::Value<double, 3, 3> m;
    m[2][2] = 1;
    m[0][0] = m[1][1] = cg::cos(angle);
    m[1][0] = cg::sin(angle);
    m[0][1] = -m[1][0];
    return m;
  };
  const double c = std::cos(0.5);
  const double s = std::sin(0.5);
  CHECK(gap(cg::evaluate(rotation, 0.5), std::vector<double>{c, -s, 0, s, c, 0, 0, 0, 1}) < 1e-15);
}

namespace {

constexpr auto overwrite = [](auto x, auto y) {
  auto z = x * x;
  cg::slice<1, 0, 5, 2>(z) = y;
  cg::item<0, 1>(cg::part<1, 5>(z)) += cg::item<0, 0>(cg::part<2, 3>(y));
  auto copy = cg::item<0, 0>(z);
  copy = copy * 0;  // A named part is a copy.
  return z + copy;
};

}  // namespace

TEST_CASE("slice, item and part are written to, in a trace as on a tensor") {
  const cg::Tensor<double, 2, 5> x{{{1, 2, 3, 4, 5}, {6, 7, 8, 9, 10}}};
  const cg::Tensor<double, 2, 3> y{{{-1, -2, -3}, {-4, -5, -6}}};
  const cg::Tensor<double, 2, 5> right{{{-1, 4, -2, 16, -3}, {-4, 46, -5, 81, -6}}};
  CHECK(overwrite(x, y) == right);
  CHECK(cg::evaluate(overwrite, x, y) == right);

  check_passes(cg::check_gradient<0, 1>([](auto a, auto b) { return weighted_sum(cg::sin(overwrite(a, b))); }, x, y));
  check_passes(cg::check_gradient<0, 1>(
      [](auto a, auto b) {
        return weighted_sum(cg::grad([](auto p, auto q) { return cg::sum(cg::square(overwrite(p, q))); }, a, b));
      },
      x, y));
}

TEST_CASE("an overwritten element adds nothing to the gradient, even if it is NaN") {
  constexpr auto f = [](auto x) {
    auto roots = cg::sqrt(x);
    roots[0] = 0;
    return cg::sum(roots);
  };
  CHECK(std::get<1>(cg::value_and_grad(f, cg::Tensor<double, 2>{-1, 4})) == cg::Tensor<double, 2>{0, 0.25});
}

TEST_CASE("views and a parameter's tensor() are written through") {
  cg::Tensor<float, 4> memory{1, 2, 3, 4};
  auto head = cg::view<3>(memory);
  head = cg::Tensor<float, 3>{5, 6, 7};
  head += 1;
  CHECK(memory == cg::Tensor<float, 4>{6, 7, 8, 4});
  cg::view<3>(&memory[1]).assign(head);
  CHECK(memory == cg::Tensor<float, 4>{6, 6, 7, 8});

  STATIC_REQUIRE(!std::is_constructible_v<cg::TensorView<const float, 2>, decltype(cg::slice<0, 0, 2>(memory))>);

  cg::Linear<3, 16> layer;
  layer.bias.tensor()(2) = 5;
  cg::item<0, 1>(layer.bias.storage()) = 4;
  layer.weight.tensor()(9, 1) = 7;
  layer.weight.tensor() *= 2;
  auto copy = layer.weight.tensor();
  copy(9, 1) = 0;
  CHECK(layer.bias(2) == 5);
  CHECK(layer.bias(1) == 4);
  CHECK(layer.weight(9, 1) == 14);
  CHECK(cg::sum(layer.weight.tensor()) == 14);
}

TEST_CASE("a result may overlap an argument") {
  const auto layer = initialized<cg::Linear<24, 24>>();
  using X = cg::Tensor<float, 20, 24>;
  const X given = random_tensor<float, 20, 24>(1);
  const X right = layer(given);
  cg::InferenceWorkspace<decltype(layer), X> workspace;

  X x = given;
  cg::evaluate(workspace, x, cg::forward, layer, x);
  CHECK(x == right);

  std::vector<float> shifted(given.begin(), given.end());
  shifted.resize(X::size() + 5);
  cg::evaluate(workspace, cg::view<20, 24>(&shifted[5]), cg::forward, layer, cg::view<20, 24>(shifted));
  CHECK(gap(cg::view<20, 24>(&shifted[5]), right) == 0);

  std::vector<float> rows(given.begin(), given.end());
  cg::predict<8>(layer, cg::rows<24>(rows), rows);
  CHECK(gap(rows, right) < 1e-6);

  cg::Workspace<float, 0> none;
  check_mentions(error_of([&] { cg::evaluate(none, x, cg::forward, layer, x); }), {"overlaps an argument"});
  CHECK(x == right);
}

TEST_CASE("several results go to std::tie, also in place of the arguments") {
  constexpr auto f = [](auto a, auto b) { return std::tuple{a + b, a - b, cg::sum(a)}; };
  cg::Tensor<float, 2> a{1, 2};
  cg::Tensor<float, 2> b{10, 20};
  float total = 0;
  cg::InferenceWorkspace<decltype(f), decltype(a), decltype(b)> workspace;
  cg::evaluate(workspace, std::tie(a, b, total), f, a, b);
  CHECK(a == cg::Tensor<float, 2>{11, 22});
  CHECK(b == cg::Tensor<float, 2>{-9, -18});
  CHECK(total == 3);
  check_mentions(error_of([&] { cg::evaluate(workspace, std::tie(a, a, total), f, a, b); }), {"share memory"});
}

TEST_CASE("a gradient that shares memory with an argument is refused") {
  constexpr auto f = [](auto x) { return cg::sum(x * cg::sum(x)); };
  cg::Tensor<float, 2> x{1, 2};
  cg::TrainingWorkspace<decltype(f), decltype(x)> workspace;
  check_mentions(error_of([&] { cg::value_and_grad(workspace, x, f, x); }), {"shares memory"});
  cg::Linear<2, 2> net;
  check_mentions(error_of([&] { cg::accumulate_grad(net, squared_error, net, x, x); }), {"shares memory"});
  CHECK(x == cg::Tensor<float, 2>{1, 2});
}
