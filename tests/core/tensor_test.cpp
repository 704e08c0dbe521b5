#include <array>
#include <cstdint>

#include "support/testing.hpp"

TEST_CASE("tensor literals are row-major at every rank") {
  constexpr cg::Tensor<float> scalar{2.5};
  constexpr cg::Tensor<float, 3> vector{1, 2.5, -3};
  constexpr cg::Tensor<double, 2, 3> matrix{{{1, 2, 3}, {4, 5, 6}}};
  constexpr cg::Tensor<int, 2, 1, 2> cube{{{{1, 2}}, {{3, 4}}}};
  constexpr cg::Tensor<int, 1, 2, 2, 1> hypercube{{{{{1}, {2}}, {{3}, {4}}}}};
  STATIC_REQUIRE(scalar() == 2.5F);
  STATIC_REQUIRE(vector(1) == 2.5F);
  STATIC_REQUIRE(matrix(1, 0) == 4);
  STATIC_REQUIRE(matrix.data()[2] == 3);
  STATIC_REQUIRE(cube(1, 0, 0) == 3);
  STATIC_REQUIRE(hypercube(0, 1, 0, 0) == 3);
  STATIC_REQUIRE(cg::Tensor<float, 3>{{1, 2.5, -3}} == vector);
  STATIC_REQUIRE(cg::Tensor<double, 2, 3>{{1, 2, 3}, {4, 5, 6}} == matrix);
  STATIC_REQUIRE(cg::Tensor<float, 1, 1>{{{7}}}[0] == 7);
  STATIC_REQUIRE(cg::Tensor<float, 2, 2>{}(1, 1) == 0);
}

TEST_CASE("a tensor is its elements and nothing more") {
  STATIC_REQUIRE(sizeof(cg::Tensor<float, 18>) == 18 * sizeof(float));
  STATIC_REQUIRE(sizeof(cg::Tensor<double, 8, 8>) == 64 * sizeof(double));
  STATIC_REQUIRE(std::is_trivially_copyable_v<cg::Tensor<float, 3>>);
  STATIC_REQUIRE(std::is_trivially_copyable_v<cg::MLP<3, 4, 1>>);
}

TEST_CASE("views read and write the caller's memory at any offset") {
  const auto net = initialized<cg::MLP<19, 20, 3>>();
  const auto x = random_tensor<float, 5, 19>(1);
  cg::InferenceWorkspace<decltype(net), cg::Shape<5, 19>> workspace;
  for (std::size_t offset = 0; offset < 17; ++offset) {
    // Exactly as long as needed, so that a sanitizer sees any access past the end.
    std::vector<float> inputs(offset + x.size());
    std::vector<float> outputs(offset + 15);
    std::copy(x.begin(), x.end(), inputs.begin() + static_cast<std::ptrdiff_t>(offset));
    const auto input = cg::view<5, 19>(&inputs[offset]);
    CHECK(input.data() == &inputs[offset]);
    cg::evaluate(workspace, cg::view<5, 3>(&outputs[offset]), cg::forward, net, input);
    CHECK(gap(cg::view<5, 3>(&outputs[offset]), net(x)) < 1e-6);
  }
}

TEST_CASE("a view of a container checks its length") {
  std::vector<float> numbers{1, 2, 3, 4, 5};
  CHECK(cg::view<2, 2>(numbers)(1, 0) == 3);
  check_mentions(error_of([&] { cg::view<2, 3>(numbers); }), {"constgrad: ", "5 is outside 0 to 4"});
}

TEST_CASE("functions work directly on tensors and numbers") {
  cg::Tensor<float, 2> x{1, 2};
  x += x * 2;
  CHECK(x == cg::Tensor<float, 2>{3, 6});
  CHECK(cg::sum(x) == 9);
  CHECK(cg::argmax(x) == 1);
  STATIC_REQUIRE(std::is_same_v<decltype(cg::tanh(0.5F)), float>);
  STATIC_REQUIRE(std::is_same_v<decltype(cg::tanh(1)), double>);
  STATIC_REQUIRE(cg::Tensor<double, 2>(cg::Tensor<float, 2>{1, 2})[1] == 2.0);
  CHECK(cg::slice<0, 1, 3>(cg::Tensor<std::int64_t, 3>{7, 8, 9}) == cg::Tensor<std::int64_t, 2>{8, 9});
}

TEST_CASE("the generator is SplitMix64") {
  cg::Random random{1234567};
  CHECK(random.next() == 6457827717110365317U);
  CHECK(random.next() == 3203168211198807973U);
}
