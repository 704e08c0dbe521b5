#include <constgrad/int8/quantize.hpp>
#include <constgrad/train/predict.hpp>

#include "support/allocations.hpp"
#include "support/testing.hpp"

namespace {

/// The largest error on the samples, as a share of the largest output.
template <class Net, std::size_t Rows, std::size_t Width>
double error_on(const Net& net, const cg::Tensor<float, Rows, Width>& samples) {
  const std::vector<float> y = cg::predict(cg::quantize(net, cg::rows<Width>(samples)), cg::rows<Width>(samples));
  const auto expected = net(samples);
  using View = typename decltype(expected)::Shape::template of<cg::TensorView, const float>;
  return static_cast<double>(cg::max(cg::abs(View(y.data()) - expected)) / cg::max(cg::abs(expected)));
}

}  // namespace

TEST_CASE("integer products are exact at sizes around the vector widths") {
  const auto check = []<std::size_t Depth>(cg::kernels::Constant<Depth>) {
    const auto weights = random_tensor<std::int8_t, 7, Depth>(Depth, -127, 128);
    const auto x = random_tensor<std::uint8_t, Depth>(2, 0, 256);
    const auto bias = random_tensor<std::int32_t, 7>(3, -1000, 1000);
    cg::Tensor<std::int32_t, 7> y;
    cg::kernels::integer_product<7, Depth>(y.data(), weights.data(), x.data(), bias.data());
    CHECK(cg::Tensor<double, 7>(y) == cg::matmul(cg::Tensor<double, 7, Depth>(weights), cg::Tensor<double, Depth>(x)) +
                                          cg::Tensor<double, 7>(bias));
  };
  check(cg::kernels::Constant<3>{}), check(cg::kernels::Constant<64>{}), check(cg::kernels::Constant<147>{});
  static_assert(cg::kernels::rescaled(-7, 1, 2, 10, 0, 255) == 8 &&
                cg::kernels::rescaled(INT32_MAX, 1 << 30, 1, 0, 0, 255) == 255);
}

TEST_CASE("a quantized network follows the float one") {
  const auto samples = random_tensor<float, 60, 9>(1, -2, 3);
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    CHECK(error_on(initialized<cg::MLP<9, 70, 5, 3>>(seed), samples) < 0.03);
    CHECK(error_on(initialized<cg::MLP<9, 20, 3>::with<cg::GELU, cg::Softmax>>(seed), samples) < 0.03);
    auto scaled = initialized<cg::Sequential<cg::Standardize<9>, cg::Layer<9, 12, cg::Tanh>, cg::Dropout<50>,
                                             cg::Linear<12, 8>, cg::Linear<8, 2>>>(seed);
    const auto raw = samples * cg::Tensor<float, 9>{1, 1000, 1, 0.001, 1, 1, 1, 1, 1};
    scaled.layer<0>().measure(raw);
    CHECK(error_on(scaled, raw) < 0.03);
  }
}

TEST_CASE("dead neurons, tiny weights and wild inputs are safe") {
  auto net = initialized<cg::MLP<2, 3, 1>>();
  net.layer<0>().weight = {{0, 0}, {1e-20, 0}, {1, -1}};
  net.layer<0>().bias = {0, 0.5, 0};
  const auto samples = random_tensor<float, 30, 2>(1);
  CHECK(error_on(net, samples) < 0.03);
  const auto small = cg::quantize(net, samples);
  CHECK(small(cg::Tensor<float, 2>{infinity, -1e30}) == small(cg::Tensor<float, 2>{5, -5}));
  CHECK(std::isnan(small(cg::Tensor<float, 2>{not_a_number, 0})[0]));
  CHECK(allocations_in([&] { small(cg::Tensor<float, 2>{}); }) == 0);
  CHECK(cg::quantize(cg::MLP<2, 3, 1>{}, cg::Tensor<float, 2>{})(cg::Tensor<float, 2>{1, 1})[0] == 0);

  check_mentions(error_of([&] { cg::quantize(net, {}); }), {"no samples"});
  check_mentions(error_of([&] { cg::quantize(net, cg::Tensor<float, 3>{}); }), {"3 numbers", "rows of 2"});
  check_mentions(error_of([&] { cg::quantize(net, cg::Tensor<float, 2>{0, not_a_number}); }), {"not finite"});
}
