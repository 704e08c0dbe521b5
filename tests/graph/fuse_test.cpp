// A product and the elementwise tree that reads it are one step.
#include <tuple>
#include <type_traits>

#include "support/testing.hpp"

namespace {

namespace op = cg::op;
using cg::Node;

template <std::size_t... Sizes>
using Leaf = cg::Leaf<float, Sizes...>;

/// The same as `f` of the sums, but with a second reader of them that keeps the steps apart.
template <class F>
constexpr auto apart = [](auto x, auto w, auto b) {
  const auto sums = cg::linear(x, w, b);
  return weighted_sum(F{}(sums, x)) + (0 * cg::sum(sums));
};

template <class F>
constexpr auto fused = [](auto x, auto w, auto b) { return weighted_sum(F{}(cg::linear(x, w, b), x)); };

template <std::size_t Rows, std::size_t Width, class F>
void check_fused(F /*f*/) {
  const auto x = random_tensor<double, Rows, Width>(1);
  const auto w = random_tensor<double, Width, Width>(2, -0.3, 0.3);
  const auto b = random_tensor<double, Width>(3);
  STATIC_REQUIRE(std::tuple_size_v<cg::Trees<decltype(fused<F>), cg::Tensor<double, Rows, Width>,
                                             cg::Tensor<double, Width, Width>, cg::Tensor<double, Width>>> == 2);
  const auto [value, dx, dw, db] = cg::value_and_grad<0, 1, 2>(fused<F>, x, w, b);
  const auto expected = cg::value_and_grad<0, 1, 2>(apart<F>, x, w, b);
  CHECK(gap(value, std::get<0>(expected)) < 1e-12);
  CHECK(gap(cg::evaluate(fused<F>, x, w, b), value) < 1e-12);
  CHECK(gap(dx, std::get<1>(expected)) < 1e-12);
  CHECK(gap(dw, std::get<2>(expected)) < 1e-12);
  CHECK(gap(db, std::get<3>(expected)) < 1e-12);
}

}  // namespace

TEST_CASE("a layer's sums and activation are one tree") {
  using First = Node<op::Tanh, Node<op::Affine<false>, Leaf<3>, Leaf<3, 4>, Leaf<4>>>;
  using Second = Node<op::Tanh, Node<op::Affine<false>, Leaf<4>, Leaf<4, 4>, Leaf<4>>>;
  using Last = Node<op::Affine<true>, Leaf<4>, Leaf<1, 4>, Leaf<1>>;
  STATIC_REQUIRE(
      std::is_same_v<cg::Trees<cg::MLP<3, 4, 4, 1>::with<cg::Tanh>, cg::Shape<3>>, std::tuple<First, Second, Last>>);
  STATIC_REQUIRE(std::is_same_v<cg::Trees<cg::Neuron<3, cg::Tanh>, cg::Shape<3>>,
                                std::tuple<Node<op::Tanh, Node<op::Add, Node<op::Dot, Leaf<3>, Leaf<3>>, Leaf<>>>>>);
}

TEST_CASE("a fused layer has the value and gradients of its parts") {
  check_fused<3, 5>([](auto sums, auto x) { return cg::tanh(sums + x); });
  check_fused<3, 5>([](auto sums, auto x) { return x * sums; });
  check_fused<67, 41>([](auto sums, auto x) { return cg::gelu(x + (0.5 * sums)); });
  STATIC_REQUIRE(std::get<1>(cg::value_and_grad([](auto x) { return cg::relu(cg::dot(x, x) - 1); },
                                                cg::Tensor<double, 2>{1, 2})) == cg::Tensor<double, 2>{2, 4});
}

TEST_CASE("what a fused tree leaves out adds no NaN to the product's gradients") {
  const cg::Tensor<double, 2> x{1, 2};
  const cg::Tensor<double, 2> y{not_a_number, 1};
  const cg::Tensor<double, 2, 2> w{{1, 0}, {0, 1}};
  constexpr auto weighed = [](auto matrix, auto input, auto target) {
    return cg::weighted_mean(cg::square(cg::linear(input, matrix) - target), cg::Tensor<double, 2>{0, 1});
  };
  constexpr auto chosen = [](auto matrix, auto input, auto target) {
    return cg::sum(cg::where(cg::Tensor<double, 2>{0, 1}, cg::square(cg::linear(input, matrix) - target), 0));
  };
  const cg::Tensor<double, 2, 2> expected{{0, 0}, {2, 4}};
  CHECK(std::get<1>(cg::value_and_grad(weighed, w, x, y)) == expected);
  CHECK(std::get<1>(cg::value_and_grad(chosen, w, x, y)) == expected);
  CHECK(cg::grad(weighed, w, x, y) == expected);
}
