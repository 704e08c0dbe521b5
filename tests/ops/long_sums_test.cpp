// Sums of millions of floats stay within 1e-5. Equal terms are the worst case, since their rounding errors all add up.
#include <memory>

#include "support/testing.hpp"

namespace {

constexpr std::size_t rows = 1'000'003;
constexpr double term = static_cast<double>(0.7F);

double worst_error(const auto& numbers, double right) {
  return gap(numbers / right, std::vector<double>(numbers.size(), 1));
}

/// The gradient by `first`, with the workspace on the heap.
template <class F, class First, class... Rest>
First gradient_of(F f, const First& first, const Rest&... rest) {
  First gradient{};
  cg::value_and_grad(*std::make_unique<cg::TrainingWorkspace<F, First, Rest...>>(), gradient, f, first, rest...);
  return gradient;
}

}  // namespace

TEST_CASE("long reductions") {
  const std::vector<float> numbers(3 * rows, 0.7F);
  CHECK(gap(cg::mean(cg::view<3 * rows>(numbers)) / 0.7F, 1) < 1e-5);
  CHECK(worst_error(cg::mean<0>(cg::view<rows, 3>(numbers)), term) < 1e-5);
  CHECK(worst_error(cg::mean<1>(cg::view<3, rows>(numbers)), term) < 1e-5);
  CHECK(gap(cg::dot(cg::view<3 * rows>(numbers), cg::view<3 * rows>(numbers)), 3 * rows * term * term) < 1e-5);
  CHECK(worst_error(cg::matmul(cg::view<3, rows>(numbers), cg::view<rows, 3>(numbers)), rows * term * term) < 1e-5);
}

TEST_CASE("long gradients of broadcasts") {
  const std::vector<float> numbers(3 * rows, 0.7F);
  constexpr auto scaled = [](auto scale, auto x) { return cg::sum(scale * x); };
  CHECK(gap(gradient_of(scaled, 1.0F, cg::view<rows, 3>(numbers)), 3 * rows * term) < 1e-5);
  CHECK(worst_error(gradient_of(scaled, cg::Tensor<float, 3>{}, cg::view<rows, 3>(numbers)), rows * term) < 1e-5);
  CHECK(worst_error(gradient_of(scaled, cg::Tensor<float, 3, 1>{}, cg::view<rows / 2, 3, 2>(numbers)),
                    (rows - 1) * term) < 1e-5);
}

TEST_CASE("long gradients of layers and losses") {
  const std::vector<float> numbers(3 * rows, 0.7F);
  const auto x = cg::view<rows, 3>(numbers);
  const auto dense = gradient_of(squared_error, cg::Linear<3, 3>{}, x, x);
  CHECK(worst_error(dense.bias.tensor(), -2 * term / 3) < 1e-5);
  CHECK(worst_error(dense.weight.tensor(), -2 * term * term / 3) < 1e-5);
  CHECK(worst_error(gradient_of(squared_error, cg::LayerNorm<3>{}, x, x).bias.tensor(), -2 * term / 3) < 1e-5);

  const std::vector<int> tokens(rows, 1);
  const auto table = gradient_of(squared_error, cg::Embedding<2, 3>{}, cg::view<rows>(tokens), x);
  CHECK(worst_error(cg::item<0, 1>(table.weight.tensor()), -2 * term / 3) < 1e-5);
}

TEST_CASE("sums that go in groups have the right gradients") {
  constexpr auto f = [](auto a, auto b, auto x) { return cg::mean(cg::sin((a * x) + b)); };
  check_passes(cg::check_gradient<0, 1, 2>(f, random_tensor<double, 3>(1), random_tensor<double, 2, 1, 1>(2),
                                           random_tensor<double, 2, 300, 3>(3)));
}
