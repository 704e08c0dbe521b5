// Integers and conditions lose nothing on their way through the real-valued kernels.
#include <cstdint>

#include "support/testing.hpp"

TEST_CASE("where takes its type from the branches") {
  const cg::Tensor<int, 2> labels{1, 0};
  const cg::Tensor<bool, 2> mask{true, false};
  CHECK(cg::where(cg::equal(labels, 1), 2.5F, 0.5F) == cg::Tensor<float, 2>{2.5, 0.5});
  CHECK(cg::where(mask, -1e9, 0) == cg::Tensor<double, 2>{-1e9, 0});
  CHECK(cg::where(mask, -1, 300) == cg::Tensor<int, 2>{-1, 300});
  CHECK(cg::where(mask, labels, 0.5F) == cg::Tensor<float, 2>{1, 0.5});
  CHECK(cg::where(cg::Tensor<float, 2>{1, 0}, 0.5, 2) == cg::Tensor<float, 2>{0.5, 2});
  CHECK(cg::where(1.0F, 0.1, 0.2) == 0.1);
  CHECK((mask || !mask) == cg::Tensor<bool, 2>{true, true});

  constexpr std::int64_t large = (std::int64_t{1} << 60U) + 1;
  CHECK(cg::where(cg::Tensor<float, 2>{1, 0}, cg::Tensor<std::int64_t, 2>{large, 0}, -large) ==
        cg::Tensor<std::int64_t, 2>{large, -large});
  CHECK(cg::concat(mask, cg::Tensor<std::int64_t, 1>{large}) == cg::Tensor<std::int64_t, 3>{1, 0, large});
}

TEST_CASE("integers compare exactly at any size") {
  constexpr auto comparisons = [](auto a, auto b, auto one) {
    return cg::stack(a<b, a <= b, cg::equal(a, b), cg::not_equal(a, b), a >= b, a> b) * one;
  };
  cg::Random random{1};
  for (int turn = 0; turn < 500; ++turn) {
    const auto a = static_cast<std::int64_t>(random.next()) / (std::int64_t{1} << random.below(62));
    const auto b = static_cast<std::uint64_t>(a) + random.below(3) - 1;
    const std::vector<bool> right{std::cmp_less(a, b),      std::cmp_less_equal(a, b),    std::cmp_equal(a, b),
                                  std::cmp_not_equal(a, b), std::cmp_greater_equal(a, b), std::cmp_greater(a, b)};
    const cg::Tensor<std::int64_t, 1> left{a};
    const cg::Tensor<std::uint64_t, 1> other{b};
    INFO(a << " and " << b);
    REQUIRE(gap(cg::evaluate(comparisons, left, other, 1.0F), right) == 0);
    REQUIRE(gap(comparisons(left, other, cg::Tensor<float>{1}), right) == 0);
    REQUIRE(gap(comparisons(left, b, cg::Tensor<float>{1}), right) == 0);
  }
}

TEST_CASE("integers compare exactly with literals and constants") {
  static constexpr std::int64_t large = (std::int64_t{1} << 60U) + 1;
  constexpr auto f = [](auto ids, auto one) {
    constexpr cg::Tensor<std::int64_t, 2, 1> wanted{{{large}, {16777216}}};
    return cg::concat(cg::stack(ids == 16777217, ids<large, ids> - large), ids == wanted) * one;
  };
  const cg::Tensor<std::int64_t, 4> ids{16777216, 16777217, large - 1, large};
  CHECK(cg::evaluate(f, ids, 1.0F) ==
        cg::Tensor<float, 5, 4>{{{0, 1, 0, 0}, {1, 1, 1, 0}, {1, 1, 1, 1}, {0, 0, 0, 1}, {1, 0, 0, 0}}});
}

TEST_CASE("integers that were rounded on their way are not passed off as equal") {
  constexpr auto f = [](auto ids, auto one) { return (ids[0] == ids[1]) * one; };
  CHECK(cg::evaluate(f, cg::Tensor<int, 2>{7, 7}, 1.0F) == 1);
  CHECK(cg::evaluate(f, cg::Tensor<int, 2>{16777216, 16777217}, 1.0) == 0);
  check_mentions(error_of([&] { cg::evaluate(f, cg::Tensor<int, 2>{16777216, 16777217}, 1.0F); }), {"too large"});
}

TEST_CASE("positions counts right for every argument") {
  CHECK(cg::positions(cg::Tensor<bool, 3>{}) == cg::Tensor<int, 3>{0, 1, 2});
  CHECK(cg::positions(cg::Tensor<std::uint8_t, 300>{})[299] == 299);
  CHECK(cg::positions_in_segments(cg::Tensor<int, 4>{16777216, 16777216, 16777217, 16777217}) ==
        cg::Tensor<int, 4>{0, 1, 0, 1});
  constexpr auto of_literal = [](auto x) { return x * cg::positions(cg::Value<float, 2, 3>(7)); };
  CHECK(cg::evaluate(of_literal, 2.0F) == cg::Tensor<float, 2, 3>{{{0, 2, 4}, {0, 2, 4}}});
  constexpr auto of_mask = [](auto mask) { return cg::positions(mask); };
  CHECK(cg::evaluate(of_mask, cg::Tensor<bool, 3>{}) == cg::Tensor<double, 3>{0, 1, 2});
}

TEST_CASE("a number that does not fit an integer tensor is refused") {
  check_mentions(error_of([] { return cg::Tensor<std::uint8_t, 2>{1, 256}; }), {"does not fit"});
}

TEST_CASE("a label is ignored only if it is exactly the ignored one") {
  const cg::Tensor<float, 2, 2> scores;
  const auto loss = [&](int label) {
    return cg::cross_entropy(scores, cg::Tensor<int, 2>{0, label}, {.ignore_index = 16777216});
  };
  CHECK(gap(loss(16777216), std::log(2)) < 1e-6);
  check_mentions(error_of([&] { loss(16777217); }), {"label 16777217 is outside"});
}

TEST_CASE("plain numbers go to the standard library when both namespaces are in use") {
  using namespace std;        // NOLINT(google-build-using-namespace)
  using namespace constgrad;  // NOLINT(google-build-using-namespace)
  CHECK(sqrt(4) + pow(2.0, 3) + log(1) + exp(0) + sin(0) + cos(0) + tanh(0) + abs(-1) == 13);
  CHECK(cg::sqrt(4) == 2);
}
