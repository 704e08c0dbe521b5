// Plain calls on large batches go in tiles.
#include <constgrad/train/predict.hpp>
#include <memory>
#include <tuple>

#include "support/testing.hpp"

namespace {

using Net = cg::MLP<4, 24, 3>::with<cg::Tanh>::as<double>;

// A prime, so that the last tile repeats rows.
constexpr std::size_t rows = 5003;
using X = cg::Tensor<double, rows, 4>;
using Y = cg::Tensor<double, rows, 3>;

constexpr auto with_outputs = [](const auto& net, auto x, auto y) {
  const auto out = net(x);
  return std::tuple{cg::mse(out, y), cg::transpose(out)};
};

}  // namespace

TEST_CASE("a large batch needs the workspace of a tile") {
  using Wide = cg::MLP<24, 96, 96, 96, 5>;
  using Inputs = cg::Shape<16384, 24>;
  STATIC_REQUIRE(cg::training_workspace_bytes<decltype(squared_error), Wide, Inputs, cg::Shape<16384, 5>> < 1'000'000);
  STATIC_REQUIRE(cg::training_workspace_bytes<decltype(classification), Wide, Inputs, cg::Tensor<int, 16384>> <
                 1'000'000);
  STATIC_REQUIRE(cg::inference_workspace_bytes<Wide, Inputs> < 1'000'000);
}

TEST_CASE("tiles give the value, further results, gradient and step of the whole batch") {
  STATIC_REQUIRE(cg::detail::OnOneCore<cg::detail::TraceOf<decltype(with_outputs), Net, X, Y>,
                                       cg::detail::GradientsOf<false, 0>>::is_tiled);
  const auto x = std::make_unique<X>(random_tensor<double, rows, 4>(1));
  const auto y = std::make_unique<Y>(random_tensor<double, rows, 3>(2));
  Net net = initialized<Net>();

  Net expected{};
  double loss = 0;
  const auto outputs = std::make_unique<Y>();
  constexpr auto of_row = [](const auto& model, auto input, auto target) {
    return cg::mse(model(input), target) / rows;
  };
  for (std::size_t i = 0; i < rows; ++i) {
    loss += cg::accumulate_grad(expected, of_row, net, cg::view<4>(&(*x)(i, 0)), cg::view<3>(&(*y)(i, 0)));
    cg::view<3>(&(*outputs)(i, 0)) = net(cg::view<4>(&(*x)(i, 0)));
  }

  const auto [results, gradient] = cg::value_and_grad(with_outputs, net, *x, *y);
  CHECK(gap(std::get<0>(results), loss) < 1e-13);
  CHECK(gap(std::get<1>(results), cg::transpose(*outputs)) < 1e-13);
  CHECK(gap(numbers_of(gradient), numbers_of(expected)) < 1e-13);
  CHECK(gap(net(*x), *outputs) < 1e-13);

  Net stepped = net;
  cg::SGD<Net> optimizer;
  cg::train_step(with_outputs, stepped, optimizer, *x, *y);
  optimizer.step(net, expected);
  CHECK(gap(numbers_of(stepped), numbers_of(net)) < 1e-13);
}
