#include "support/testing.hpp"

TEST_CASE("dropout drops the asked share, and keeps the mean") {
  cg::Random random{1};
  cg::Tensor<float, 100, 101> ones;
  ones.fill(1);
  const cg::DropoutKey key = cg::dropout_key(random);
  const auto y = cg::dropout(ones, 0.25, key);
  CHECK(gap(cg::mean(cg::equal(y, 0)), 0.25) < 0.015);
  CHECK(gap(cg::max(y), 4.0 / 3) < 1e-7);
  CHECK(y == cg::dropout(ones, 0.25, key));
  CHECK(gap(y, cg::dropout(cg::Tensor<double, 100, 101>(ones), 0.25, key)) < 1e-7);
  // Neighbours, and masks from different keys, are independent: their product has mean 1.
  CHECK(gap(cg::mean(cg::slice<1, 0, 100>(y) * cg::slice<1, 1, 101>(y)), 1) < 0.03);
  CHECK(gap(cg::mean(y * cg::dropout(ones, 0.25, cg::dropout_key(random))), 1) < 0.03);
  CHECK(cg::dropout(ones, 0.25, cg::DropoutKey{}) == ones);
  CHECK(cg::dropout(ones, 0, key) == ones);
  CHECK(cg::max(cg::dropout(ones, 1, key)) == 0);
  check_mentions(error_of([&] { cg::dropout(ones, 25, key); }), {"outside 0 to 1"});

  constexpr auto small = random_tensor<float, 21>(1);
  constexpr auto at_compile_time = cg::dropout(small, 0.5, cg::DropoutKey{1, 2});
  CHECK(cg::dropout(small, 0.5, cg::DropoutKey{1, 2}) == at_compile_time);
}

TEST_CASE("each dropout in a function has its own mask, and backward uses the same") {
  const cg::DropoutKey key{3, 4};
  const auto x = random_tensor<double, 200>(1);
  constexpr auto twice = [](auto a, auto k) {
    return cg::sum(cg::square(cg::dropout(a, 0.5, k) - cg::dropout(a, 0.5, k)));
  };
  CHECK(cg::evaluate(twice, x, key) > 50);
  check_passes(cg::check_gradient(twice, x, key));
}

TEST_CASE("a Dropout layer acts only when it is given a key") {
  const auto net = initialized<cg::Sequential<cg::Linear<3, 50>, cg::Dropout<50>>>();
  const cg::Tensor<float, 3> x{1, 2, 3};
  CHECK(net(x) == net.layer<0>()(x));
  CHECK(cg::sum(cg::equal(net(x, cg::DropoutKey{1, 1}), 0)) > 10);
}

TEST_CASE("standardisation is measured once, and is not trained or reinitialised") {
  cg::Sequential<cg::Standardize<2>, cg::Linear<2, 1>> net;
  auto& standardize = net.layer<0>();
  CHECK(standardize(cg::Tensor<float, 2>{3, 4}) == cg::Tensor<float, 2>{3, 4});
  standardize.measure(std::vector<float>{1e6F - 2, 7, 1e6F + 2, 7});
  cg::initialize(net, 1);
  CHECK(standardize(cg::Tensor<float, 2>{1e6F + 1, 8}) == cg::Tensor<float, 2>{0.5, 1});
  STATIC_REQUIRE(cg::parameter_count<decltype(net)> == 3);
  check_mentions(error_of([&] { standardize.measure(std::vector<float>{1, 2, 3}); }), {"whole rows"});
  check_mentions(error_of([&] { standardize.measure(std::vector<float>{1, static_cast<float>(not_a_number)}); }),
                 {"not finite"});
}

TEST_CASE("schedules") {
  namespace schedule = cg::schedule;
  const auto curve = [](auto factor) {
    return std::array{factor(0), factor(1), factor(2), factor(3), factor(5), factor(8)};
  };
  CHECK(curve(schedule::WarmUp{4}) == std::array{0.25, 0.5, 0.75, 1.0, 1.0, 1.0});
  CHECK(curve(schedule::Step{2, 0.5}) == std::array{1.0, 1.0, 0.5, 0.5, 0.25, 0.0625});
  CHECK(curve(schedule::Linear{6, 2}) == std::array{0.5, 1.0, 1.0, 0.75, 0.25, 0.0});
  CHECK(gap(curve(schedule::Cosine{5, 2, 0.2}), std::array{0.5, 1.0, 1.0, 0.8, 0.2, 0.2}) < 1e-15);
  CHECK(gap(curve(schedule::InverseSqrt{4}), std::array{0.25, 0.5, 0.75, 1.0, std::sqrt(4.0 / 6), 2.0 / 3}) < 1e-15);
}

TEST_CASE("a Sequential gives each layer the optional arguments that are meant for it") {
  const auto net = initialized<cg::Sequential<cg::GRU<3, 4>, cg::Dropout<50>, cg::MultiheadAttention<4, 1>>>();
  const auto x = random_tensor<float, 5, 3>(1);
  CHECK(gap(net(x, cg::causal), net.layer<2>()(net.layer<0>()(x), cg::causal)) < 1e-6);
  CHECK(gap(net(x, cg::DropoutKey{1, 2}), net(x)) > 1e-3);
}
