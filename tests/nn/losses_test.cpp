#include <cstdint>

#include "support/testing.hpp"

TEST_CASE("losses have their textbook values") {
  constexpr cg::Tensor<double, 4> x{0.5, -2, 3, 0};
  constexpr cg::Tensor<double, 4> y{1, 1, -1, -1};
  STATIC_REQUIRE(cg::mse(x, y) == 26.25 / 4);
  STATIC_REQUIRE(cg::mse<cg::Reduce::sum>(x, y) == 26.25);
  STATIC_REQUIRE(cg::l1<cg::Reduce::none>(x, y) == cg::Tensor<double, 4>{0.5, 3, 4, 1});
  STATIC_REQUIRE(cg::huber<cg::Reduce::none>(x, y) == cg::Tensor<double, 4>{0.125, 2.5, 3.5, 0.5});
  STATIC_REQUIRE(cg::huber<cg::Reduce::none>(x, y, 3.5) == cg::Tensor<double, 4>{0.125, 4.5, 7.875, 0.5});
  STATIC_REQUIRE(cg::hinge<cg::Reduce::none>(x, y) == cg::Tensor<double, 4>{0.5, 3, 4, 1});
  constexpr cg::Tensor<double, 4> t{1, 0, 0.25, 1};
  const auto p = cg::sigmoid(x);
  CHECK(gap(cg::binary_cross_entropy_with_logits(x, t), -cg::mean(t * cg::log(p) + (1 - t) * cg::log(1 - p))) < 1e-15);
  CHECK(cg::binary_cross_entropy_with_logits(-1e4F, 1.0F) == 1e4F);
  CHECK(gap(cg::binary_cross_entropy_with_logits(20.0F, 1.0F) / std::exp(-20.0), 1) < 1e-6);
}

TEST_CASE("losses have the right gradients") {
  constexpr auto all = [](auto x, auto y) {
    return cg::mse(x, y) + 2 * cg::l1(x, y) + 3 * cg::huber(x, y, 0.7) + 5 * cg::hinge(x, y) +
           7 * cg::binary_cross_entropy_with_logits(x, y);
  };
  check_passes(cg::check_gradient<0, 1>(all, random_tensor<double, 3, 7>(1, -3, 3), random_tensor<double, 3, 7>(2)));
}

TEST_CASE("cross-entropy equals its plain composition, with smoothing and ignored rows") {
  constexpr auto fused = [](auto x, auto labels) {
    return cg::cross_entropy(x, labels, {.ignore_index = 4, .label_smoothing = 0.2});
  };
  constexpr auto plain = [](auto x, auto targets) { return -cg::sum(cg::log_softmax(x) * targets) / 3; };
  const auto x = random_tensor<double, 2, 2, 11>(1, -3, 3);
  const cg::Tensor<std::int64_t, 2, 2> labels{{{0, 10}, {4, 3}}};
  cg::Tensor<double, 2, 2, 11> targets;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const auto label = static_cast<std::size_t>(labels[i / 11]);
    if (label != 4) targets[i] = (0.2 / 11) + (i % 11 == label ? 0.8 : 0);
  }
  const auto [value, gradient] = cg::value_and_grad(fused, x, labels);
  const auto [expected_value, expected_gradient] = cg::value_and_grad(plain, x, targets);
  CHECK(gap(value, expected_value) < 1e-15);
  CHECK(gap(gradient, expected_gradient) < 1e-15);
  check_passes(cg::check_gradient([](auto a, auto b) { return decltype(fused){}(a, b) * cg::sum(a); }, x, labels));
}

TEST_CASE("cross-entropy survives huge scores") {
  constexpr auto loss = [](auto x, auto label) { return cg::cross_entropy(x, label); };
  CHECK(cg::value_and_grad(loss, cg::Tensor<float, 3>{1e4, -1e4, 0}, 1) ==
        std::tuple{20000.0F, cg::Tensor<float, 3>{1, -1, 0}});
  CHECK(gap(cg::cross_entropy(cg::Tensor<float, 2>{1e4, 1e4}, 0), std::log(2.0)) < 1e-7);
  CHECK(cg::cross_entropy(cg::Tensor<float, 2>{3, -infinity}, 0) == 0);
}

TEST_CASE("a label out of range is an error, and changes nothing") {
  auto net = initialized<cg::MLP<2, 3>>();
  const auto before = numbers_of(net);
  cg::SGD optimizer{net};
  for (const int label : {3, -1, 1 << 30}) {
    const cg::Tensor<int, 2> labels{0, label};
    check_mentions(error_of([&] { cg::train_step(classification, net, optimizer, cg::Tensor<float, 2, 2>{}, labels); }),
                   {"constgrad: label " + std::to_string(label) + " is outside 0 to 2"});
  }
  CHECK(numbers_of(net) == before);
}
