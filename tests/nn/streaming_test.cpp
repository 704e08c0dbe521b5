#include <cfenv>

#include "support/allocations.hpp"
#include "support/testing.hpp"

TEMPLATE_TEST_CASE("samples and blocks give what the whole sequence gives, without allocating", "", (cg::RNN<2, 5>),
                   (cg::GRU<2, 5>), (cg::LSTM<2, 5, 2>)) {
  const auto layer = initialized<TestType>();
  const auto x = random_tensor<float, 7, 2>(1);
  const auto whole = layer(x);
  typename TestType::template State<> state;
  STATIC_REQUIRE(std::is_trivially_copyable_v<decltype(state)>);
  cg::Tensor<float, 5> sample;
  cg::Tensor<float, 3, 5> first;
  cg::Tensor<float, 3, 5> last;
  CHECK(allocations_in([&] {
          std::tie(first, state) = layer(cg::view<3, 2>(&x(0, 0)), state);
          std::tie(sample, state) = layer(cg::view<2>(&x(3, 0)), state);
          std::tie(last, state) = layer(cg::view<3, 2>(&x(4, 0)), state);
        }) == 0);
  CHECK(gap(cg::concat(first, cg::reshape<1, 5>(sample), last), whole) < 1e-6);

  // Without biases, silence lets the state decay for ever. It must reach zero without passing through denormals.
  auto unbiased = layer;
  cg::for_each_parameter(unbiased, [](std::string_view name, auto& parameter) {
    for (float& number : parameter.storage()) number = name.starts_with("bias") ? 0 : number;
  });
  std::feclearexcept(FE_UNDERFLOW);
  for (int i = 0; i < 3000; ++i) std::tie(sample, state) = unbiased(cg::Tensor<float, 2>{1e-40F, 0}, state);
  CHECK(std::fetestexcept(FE_UNDERFLOW) == 0);
  CHECK(state == decltype(state){});
}

TEST_CASE("a state that is passed on carries its gradient") {
  using Layer = cg::LSTM<2, 3, 1, double>;
  constexpr auto loss = [](const auto& lstm, auto x, auto state) {
    const auto [y, next] = lstm(x, state);
    return weighted_sum(y) + weighted_sum(next);
  };
  check_passes(cg::check_gradient<0, 2>(loss, initialized<Layer>(), random_tensor<double, 2, 4, 2>(1),
                                        random_tensor<double, 1, 2, 6>(2)));
}

TEST_CASE("a causal convolution streams") {
  using Dilated = cg::Conv1d<2, 3, 3, cg::Conv1dOptions{.dilation = 2, .causal = true}>;
  const auto x = random_tensor<float, 2, 8>(1);
  const auto dilated = initialized<Dilated>();
  const auto expected = cg::transpose(dilated(x));
  const auto samples = cg::transpose(x);
  Dilated::State<> state;
  for (std::size_t t = 0; t < 8; ++t) {
    const auto [y, next] = dilated(cg::view<2>(&samples(t, 0)), state);
    CHECK(gap(y, cg::view<3>(&expected(t, 0))) < 1e-6);
    state = next;
  }
  using Strided = cg::Conv1d<2, 3, 3, cg::Conv1dOptions{.stride = 2, .causal = true}>;
  const auto strided = initialized<Strided>();
  const auto [first, carried] = strided(cg::part<0, 2>(x), Strided::State<>{});
  CHECK(gap(cg::concat<1>(first, std::get<0>(strided(cg::part<1, 2>(x), carried))), strided(x)) < 1e-6);
}
