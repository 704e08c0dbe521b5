#include <cstdint>

#include "support/testing.hpp"

namespace {

template <class F>
struct Weighted {
  constexpr auto operator()(auto... x) const { return weighted_sum(F{}(x...)); }
};

template <std::size_t... Sizes>
auto any() {
  return random_tensor<double, Sizes...>((7 * sizeof...(Sizes)) + (Sizes + ... + 0));
}

template <class F>
void check_rule(F /*f*/, const auto& x) {
  check_passes(cg::check_gradient(Weighted<F>{}, x));
}
template <class F>
void check_rule(F /*f*/, const auto& a, const auto& b) {
  check_passes(cg::check_gradient<0, 1>(Weighted<F>{}, a, b));
}

constexpr cg::Tensor<double, 2, 3> matrix{{{1, 2, 3}, {4, 6, 5}}};

}  // namespace

TEST_CASE("broadcasting follows NumPy") {
  using Matrix = cg::Tensor<double, 2, 3>;
  CHECK(matrix + cg::Tensor<double, 3>{10, 20, 30} == Matrix{{{11, 22, 33}, {14, 26, 35}}});
  CHECK(matrix * cg::Tensor<double, 2, 1>{{{10}, {-1}}} == Matrix{{{10, 20, 30}, {-4, -6, -5}}});
  CHECK(cg::Tensor<double, 2, 1>{{{1}, {2}}} * cg::Tensor<double, 3>{1, 2, 3} == Matrix{{{1, 2, 3}, {2, 4, 6}}});
  constexpr auto f = [](auto a, auto b) { return cg::tanh(a * b - b); };
  check_rule(f, any<3, 11>(), any<11>());
  check_rule(f, any<3, 11>(), any<3, 1>());
  check_rule(f, any<2, 1, 5>(), any<3, 1>());
  check_rule(f, any<2, 3, 2, 2>(), any<3, 1, 2>());
  check_rule(f, any<35>(), 0.7);
  check_rule([](auto x) { return cg::reshape<3, 1>(x) * x + x; }, any<3>());
  check_rule([](auto x) { return x * cg::reshape<3, 1>(x); }, any<3>());
}

TEST_CASE("shapes change without naming the batch") {
  CHECK(cg::item<1, 2>(matrix) == cg::Tensor<double, 2>{3, 5});
  CHECK(cg::flatten<1>(cg::reshape<2, 3, 1>(matrix)) == matrix);
  CHECK(cg::broadcast_like(cg::Tensor<double, 3>{1, 2, 3}, matrix) == cg::Tensor<double, 2, 3>{{1, 2, 3}, {1, 2, 3}});
  check_rule(
      [](auto token, auto x) {
        const auto joined = cg::concat<-2>(cg::broadcast_like(token, cg::slice<-2, 0, 1>(x)), x);
        return cg::concat<-1>(cg::item<-2, 0>(joined), cg::flatten<-2>(cg::tanh(joined)));
      },
      any<5>(), any<3, 2, 5>());
}

TEST_CASE("a weighted mean weighs elements or whole rows") {
  CHECK(cg::weighted_mean(matrix, matrix > 4.5) == 5.5);
  CHECK(cg::weighted_mean(matrix, cg::Tensor<int, 2>{2, 1}) == 3);
  check_rule([](auto x) { return cg::weighted_mean(x * x, cg::Tensor<double, 2, 1>{{{1}, {3}}}); }, matrix);
}

TEST_CASE("reductions") {
  STATIC_REQUIRE(cg::sum(matrix) == 21);
  STATIC_REQUIRE(cg::mean(matrix) == 3.5);
  STATIC_REQUIRE(cg::max(matrix) == 6);
  CHECK(cg::sum<0>(matrix) == cg::Tensor<double, 3>{5, 8, 8});
  CHECK(cg::mean<-1>(matrix) == cg::Tensor<double, 2>{2, 5});
  CHECK(cg::max<1, cg::keep_axis>(-matrix) == cg::Tensor<double, 2, 1>{{{-1}, {-4}}});
  CHECK(std::isnan(cg::max(cg::Tensor<double, 3>{1, not_a_number, 3})));
  CHECK(cg::max(cg::Tensor<double, 3>{-infinity, -infinity, -infinity}) == -infinity);
  const auto [peak, shares] = cg::value_and_grad([](auto x) { return cg::max(x); }, cg::Tensor<double, 3>{2, 1, 2});
  CHECK(shares == cg::Tensor<double, 3>{0.5, 0, 0.5});
  check_rule([](auto x) { return cg::sum(x) * cg::mean(x) + cg::max(x); }, any<5, 15>());
  check_rule([](auto x) { return cg::sum<1>(x) * cg::max<1>(x); }, any<2, 5, 9>());
  check_rule([](auto x) { return cg::mean<-1, cg::keep_axis>(x) * cg::max<-1, cg::keep_axis>(x); }, any<3, 9>());
}

TEST_CASE("softmax") {
  const auto x = any<3, 11>();
  const auto expected = cg::exp(x) / cg::sum<1, cg::keep_axis>(cg::exp(x));
  CHECK(gap(cg::softmax(x), expected) < 1e-15);
  CHECK(gap(cg::softmax(x + 1e4), expected) < 1e-11);
  CHECK(gap(cg::log_softmax(x), cg::log(expected)) < 1e-15);
  CHECK(gap(cg::softmax<0>(x), cg::exp(x) / cg::sum<0>(cg::exp(x))) < 1e-15);
  check_rule([](auto a) { return cg::softmax(a) + cg::softmax<0>(a); }, x);
  check_rule([](auto a) { return cg::log_softmax(a); }, x);

  const cg::Tensor<double, 3> masked{0, -infinity, 0};
  CHECK(cg::softmax(masked) == cg::Tensor<double, 3>{0.5, 0, 0.5});
  CHECK(std::get<1>(cg::value_and_grad([](auto a) { return cg::softmax(a)[0]; }, masked)) ==
        cg::Tensor<double, 3>{0.25, 0, -0.25});
  CHECK(std::isnan(cg::softmax(cg::Tensor<double, 3>{0, not_a_number, 1})[0]));
}

TEST_CASE("moving numbers") {
  CHECK(cg::transpose(matrix) == cg::Tensor<double, 3, 2>{{{1, 4}, {2, 6}, {3, 5}}});
  CHECK(cg::reshape<3, 2>(matrix) == cg::Tensor<double, 3, 2>{{{1, 2}, {3, 4}, {6, 5}}});
  CHECK(cg::slice<1, 0, 3, 2>(matrix) == cg::Tensor<double, 2, 2>{{{1, 3}, {4, 5}}});
  CHECK(cg::concat<1>(cg::slice<1, 0, 1>(matrix), cg::slice<-1, 1, 3>(matrix)) == matrix);
  CHECK(cg::evaluate([](auto x) { return cg::stack(x[1][2], x[0][0] * 2, x[0][1]); }, matrix) ==
        cg::Tensor<double, 3>{5, 2, 2});

  const auto x = any<2, 3, 4, 5, 2>();
  CHECK(cg::transpose<1, 3>(x)(1, 4, 2, 0, 1) == x(1, 0, 2, 4, 1));
  CHECK(cg::transpose<-1, 1>(x)(1, 1, 2, 3, 2) == x(1, 2, 2, 3, 1));
  const auto wide = random_tensor<float, 19, 35>(1);
  CHECK(cg::transpose(wide)(33, 17) == wide(17, 33));
  CHECK(cg::transpose(cg::transpose(wide)) == wide);

  check_rule([](auto a) { return cg::transpose<0, 2>(a) * cg::reshape<3, 4, 2>(cg::transpose<0, 1>(a)); },
             any<2, 4, 3>());
  check_rule([](auto a) { return cg::slice<1, 1, 6, 2>(a) * cg::slice<1, 0, 3>(a); }, any<2, 6, 3>());
  check_rule([](auto a) { return a[0] * a[2] + a[0]; }, any<3, 9>());
  check_rule([](auto a, auto b) { return cg::concat<1>(a, b, a); }, any<2, 3, 2>(), any<2, 5, 2>());
}

TEST_CASE("products") {
  constexpr cg::Tensor<double, 3> vector{1, 0, -1};
  STATIC_REQUIRE(cg::dot(vector, vector) == 2);
  STATIC_REQUIRE(cg::matmul(matrix, vector) == cg::Tensor<double, 2>{-2, -1});
  STATIC_REQUIRE(cg::matmul(vector, cg::transpose(matrix)) == cg::Tensor<double, 2>{-2, -1});
  CHECK(cg::matmul(matrix, cg::transpose(matrix)) == cg::Tensor<double, 2, 2>{{{14, 31}, {31, 77}}});
  const auto a = any<2, 1, 3, 4>();
  const auto b = any<3, 4, 5>();
  const auto expected = cg::sum<3>(cg::reshape<2, 1, 3, 4, 1>(a) * cg::reshape<3, 1, 4, 5>(b));
  CHECK(gap(cg::matmul(a, b), expected) < 1e-15);

  constexpr auto product = [](auto left, auto right) { return cg::matmul(left, right); };
  check_rule(product, a, b);
  check_rule(product, any<2, 3, 9>(), any<9, 10>());
  check_rule(product, any<3, 9>(), any<9>());
  check_rule(product, any<4>(), b);
  check_rule([](auto x) { return cg::matmul(x, x); }, any<3, 3>());
  check_rule([](auto x, auto y) { return cg::dot(x, y) * cg::dot(x, x); }, any<11>(), any<11>() * 0.3 + 1);
  check_rule([](auto x, auto w) { return cg::linear(x, w, cg::sum<1>(w)); }, any<5, 9>(), any<3, 9>());
}

TEST_CASE("integer and boolean arguments are masks and numbers") {
  constexpr auto f = [](auto x, auto mask, auto counts, auto n) {
    return cg::sum(cg::where(mask, x * counts, 0) + (counts == 2) * x) * n + cg::cast<float>(counts[0]);
  };
  const auto [value, gradient] =
      cg::value_and_grad(f, cg::Tensor<float, 3>{1, 1, 1}, cg::Tensor<bool, 3>{true, false, true},
                         cg::Tensor<std::int64_t, 3>{5, 2, 3}, 10);
  CHECK(value == 95);
  CHECK(gradient == cg::Tensor<float, 3>{50, 10, 30});
}
