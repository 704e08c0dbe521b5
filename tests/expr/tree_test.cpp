#include "support/testing.hpp"

namespace {

using Scalar = cg::Value<double>;
using X = cg::Leaf<double>;
using cg::Node;
namespace op = cg::op;

template <class F, class... Arguments>
constexpr std::size_t steps_of = std::tuple_size_v<cg::Trees<F, Arguments...>>;

}  // namespace

TEST_CASE("a neuron is one tree and one kernel") {
  constexpr auto neuron = [](Scalar w1, Scalar x1, Scalar w2, Scalar x2, Scalar b) {
    return cg::tanh(w1 * x1 + w2 * x2 + b);
  };
  using Product = Node<op::Multiply, X, X>;
  using Tree = Node<op::Tanh, Node<op::Add, Node<op::Add, Product, Product>, X>>;

  STATIC_REQUIRE(std::is_same_v<decltype(neuron({}, {}, {}, {}, {})), cg::Expr<Tree>>);
  STATIC_REQUIRE(std::is_same_v<cg::Trees<decltype(neuron), double, double, double, double, double>, std::tuple<Tree>>);
}

TEST_CASE("a costly result is computed once, and an unused one never") {
  constexpr auto f = [](Scalar x) {
    [[maybe_unused]] const auto unused = cg::exp(x);
    const auto h = cg::tanh(x);
    return h * h + h;
  };
  STATIC_REQUIRE(steps_of<decltype(f), double> == 2);
  CHECK(gap(cg::evaluate(f, 0.5), (std::tanh(0.5) + 1) * std::tanh(0.5)) < 1e-15);
}

TEST_CASE("equal steps are merged, and unequal ones are not") {
  constexpr auto f = [](Scalar x) { return cg::tanh(x * 2) + cg::tanh(x * 2) + cg::tanh(x * 3) + cg::sin(x * 2); };
  STATIC_REQUIRE(steps_of<decltype(f), double> == 4);
  CHECK(gap(cg::evaluate(f, 0.5), (2 * std::tanh(1.0)) + std::tanh(1.5) + std::sin(1.0)) < 1e-15);
  check_passes(cg::check_gradient(f, 0.5));
  STATIC_REQUIRE(cg::evaluate([](Scalar x) { return std::tuple{x / 2, x / 2, x}; }, 3.0) == std::tuple{1.5, 1.5, 3.0});
}

TEST_CASE("trees stay bounded") {
  constexpr auto f = [](Scalar x) {
    const auto a = x * x + x;
    const auto b = a * a + a;
    const auto c = b * b + b;
    const auto d = c * c + c;
    static_assert(decltype(d)::tree::node_count <= 2 * cg::max_tree_nodes + 1);
    return d;
  };
  STATIC_REQUIRE(cg::value_and_grad(f, 1.0) == std::tuple{1806.0, 3.0 * 5 * 13 * 85});
}

TEST_CASE("variables declared with auto can be assigned again") {
  constexpr auto f = [](auto a, auto b) {
    auto y = a * b;
    for (int i = 0; i < 3; ++i) y = y * a + 1;
    auto h = cg::relu(y);
    h = h - b;
    h *= 2;
    return h + y * 0;
  };
  // y = a^4 b + a^2 + a + 1
  STATIC_REQUIRE(cg::value_and_grad<0, 1>(f, 2.0, 3.0) == std::tuple{104.0, 202.0, 30.0});
}

TEST_CASE("expressions outlive the temporaries that made them") {
  constexpr auto f = [](Scalar x) {
    const auto helper = [](Scalar y) { return (y + 1) * (y + 2); };
    const auto kept = helper(x * x);
    return kept + helper(x);
  };
  STATIC_REQUIRE(cg::value_and_grad(f, 2.0) == std::tuple{42.0, 51.0});
}

TEST_CASE("literals start sums and states") {
  constexpr auto f = [](cg::Value<double, 3> x) {
    Scalar total = 0;
    for (std::size_t i = 0; i < 3; ++i) total += x[i] * static_cast<double>(i + 1);
    cg::Value<double, 3> state = 2;
    state = cg::relu(state * 2) * cg::Value<double, 3>(1)[0];
    return total + cg::dot(state, x) + cg::sum(x * cg::Tensor<double, 3>{10, 20, 30});
  };
  constexpr auto result = cg::value_and_grad(f, cg::Tensor<double, 3>{1, 1, 1});
  STATIC_REQUIRE(std::get<0>(result) == 78);
  STATIC_REQUIRE(std::get<1>(result) == cg::Tensor<double, 3>{15, 26, 37});
}

TEST_CASE("the result may be an argument, a literal or an earlier step") {
  STATIC_REQUIRE(cg::value_and_grad<0, 1>([](auto /*a*/, auto b) { return b; }, 2.0, 3.0) == std::tuple{3.0, 0.0, 1.0});
  STATIC_REQUIRE(cg::value_and_grad([](auto /*a*/) { return 7; }, 2.0) == std::tuple{7.0, 0.0});
  constexpr auto earlier = [](Scalar a) {
    const Scalar first = a * a;
    [[maybe_unused]] const Scalar second = first * a;
    return first;
  };
  STATIC_REQUIRE(cg::value_and_grad(earlier, 3.0) == std::tuple{9.0, 6.0});
  STATIC_REQUIRE(cg::evaluate([](auto /*a*/) { return cg::Tensor<float, 2>{1, 2}; }, 0.0F)[1] == 2);
}
