#include "support/testing.hpp"

TEST_CASE("the attention of one word over six") {
  constexpr cg::Tensor<float, 6, 3> words{
      {{2.7, 0.3, 0}, {0.3, 2.4, 0.3}, {0.6, 0.9, 2.7}, {0, 0.3, 0.6}, {2.4, 0.6, 0.3}, {1.5, 0.3, 1.8}}};
  const auto [mixed, weights] = cg::attention_with_weights(words, words, words);
  const std::array percentages{45, 3, 5, 1, 34, 12};
  for (std::size_t word = 0; word < 6; ++word) CHECK(std::lround(100 * weights(0, 4, word)) == percentages.at(word));
  CHECK(gap(mixed, cg::matmul(cg::reshape<6, 6>(weights), words)) < 1e-6);
}

TEST_CASE("fused attention equals its plain composition, across blocks and under every mask") {
  constexpr std::size_t length = 37;
  constexpr auto fused = [](auto q, auto k, auto v, auto ids, auto pad) {
    return weighted_sum(cg::attention<2>(q, k, v, cg::causal, cg::segments(ids), cg::padding(pad)));
  };
  constexpr auto plain = [](auto q, auto k, auto v, auto ids, auto pad) {
    const auto weights =
        std::get<1>(cg::attention_with_weights<2>(q, k, v, cg::causal, cg::segments(ids), cg::padding(pad)));
    return weighted_sum(cg::transpose<0, 1>(cg::matmul(weights, cg::transpose<0, 1>(cg::reshape<length, 2, 2>(v)))));
  };
  const auto q = random_tensor<double, length, 6>(1, -2, 2);
  const auto k = random_tensor<double, length, 6>(2, -2, 2);
  const auto v = random_tensor<double, length, 4>(3);
  cg::Random random{4};
  for (int turn = 0; turn < 20; ++turn) {
    cg::Tensor<int, length> ids;
    cg::Tensor<bool, length> pad;
    for (std::size_t i = 1; i < length; ++i) ids[i] = ids[i - 1] + (random.below(12) == 0 ? 1 : 0);
    for (std::size_t i = 0; i < length; ++i) pad[i] = random.below(5) == 0 || (turn == 0 && i < 20);
    const auto [value, dq, dk, dv] = cg::value_and_grad<0, 1, 2>(fused, q, k, v, ids, pad);
    const auto [expected, eq, ek, ev] = cg::value_and_grad<0, 1, 2>(plain, q, k, v, ids, pad);
    CHECK(std::max({gap(value, expected), gap(dq, eq), gap(dk, ek), gap(dv, ev)}) < 1e-13);
  }
}

TEST_CASE("a query that sees no key gives zeros, forward and backward") {
  const auto x = random_tensor<float, 3, 4>(1);
  const cg::Tensor<bool, 3> all{true, true, true};
  CHECK(cg::attention(x, x, x, cg::padding(all)) == cg::Tensor<float, 3, 4>{});
  constexpr auto total = [](auto a, auto pad) { return cg::sum(cg::attention(a, a, a, cg::padding(pad))); };
  CHECK(std::get<1>(cg::value_and_grad(total, x, all)) == cg::Tensor<float, 3, 4>{});
  auto broken = x;
  broken(1, 1) = static_cast<float>(not_a_number);
  CHECK(std::isnan(cg::attention(x, broken, x)(0, 0)));
}

TEST_CASE("attention's dropout is differentiated, and needs a key") {
  using Layer = cg::MultiheadAttention<4, 2, 30, double>;
  const auto layer = initialized<Layer>();
  const auto x = random_tensor<double, 2, 5, 4>(1);
  constexpr auto loss = [](const auto& model, auto a, auto key) { return weighted_sum(model(a, key)); };
  check_passes(cg::check_gradient<0, 1>(loss, layer, x, cg::DropoutKey{1, 2}));
  CHECK(gap(cg::evaluate(loss, layer, x, cg::DropoutKey{}), weighted_sum(layer(x))) < 1e-14);
  CHECK(gap(cg::evaluate(loss, layer, x, cg::DropoutKey{1, 2}), weighted_sum(layer(x))) > 1e-3);
}

TEST_CASE("the three ways to call multi-head attention agree") {
  const auto layer = initialized<cg::MultiheadAttention<4, 2>>();
  const auto x = random_tensor<float, 5, 4>(1);
  const cg::Tensor<bool, 5> last{false, false, false, false, true};
  CHECK(gap(layer(x, x, x, cg::causal), layer(x, cg::causal)) < 1e-6);
  CHECK(gap(layer(x, x, x, cg::padding(last)), layer(x, x, cg::memory_padding(last))) < 1e-6);
}

TEST_CASE("normalisation equals its plain composition, also far from zero") {
  const auto norm = initialized<cg::LayerNorm<4>>();
  const cg::Tensor<float, 4> steps{0, 1, 2, 3};
  CHECK(norm(steps + 1e4) == norm(steps));
  CHECK(gap(norm(steps)[3], 1.5 / std::sqrt(1.25 + 1e-5)) < 2e-7);

  const auto x = random_tensor<double, 19, 11>(1);
  const auto w = random_tensor<double, 11>(2);
  constexpr auto fused = [](auto a, auto b) {
    return weighted_sum(cg::layer_norm(a, b, b * b) + cg::rms_norm(a, b, 0.1));
  };
  constexpr auto plain = [](auto a, auto b) {
    return weighted_sum(cg::op::Normalize::plain(a, 1e-5, b, b * b) + cg::op::Normalize::plain(a, 0.1, b));
  };
  CHECK(gap(cg::evaluate(fused, x, w), cg::evaluate(plain, x, w)) < 1e-14);
  check_passes(cg::check_gradient<0, 1>(fused, x, w));
}

TEST_CASE("embeddings and positions") {
  const auto table = initialized<cg::Embedding<5, 3, double>>();
  const cg::Tensor<std::uint8_t, 2, 2> tokens{{{4, 0}, {4, 2}}};
  CHECK(table(tokens)(1, 0, 2) == table.weight(4, 2));
  check_passes(
      cg::check_gradient([](const auto& model, auto t) { return weighted_sum(cg::square(model(t))); }, table, tokens));
  check_mentions(error_of([&] { table(5); }), {"token 5 is outside 0 to 4"});
  const auto large = initialized<cg::Embedding<100, 100>>().weight.tensor();
  CHECK((std::abs(cg::mean(large)) < 0.03 && std::abs(cg::mean(large * large) - 1) < 0.05));

  CHECK(cg::positions_in_segments(cg::Tensor<int, 2, 3>{{{1, 1, 2}, {2, 2, 2}}}) ==
        cg::Tensor<int, 2, 3>{{{0, 1, 0}, {0, 1, 2}}});
  CHECK(gap(cg::SinusoidalPositions<4, double>{}(7),
            std::array{std::sin(7.0), std::cos(7.0), std::sin(0.07), std::cos(0.07)}) < 1e-14);
}
