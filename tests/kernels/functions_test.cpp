// Elementary functions against the C library in long double.
#include "support/testing.hpp"

namespace {

/// The worst error over a range, in units of epsilon, relative to the exact result or to `floor` if that is larger.
template <class T>
double worst_error(auto function, auto exact, double low, double high, long double floor = 0) {
  double worst = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const auto x = random_tensor<T, 67>(seed, low, high);
    const auto y = function(x);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const long double expected = exact(static_cast<long double>(x[i]));
      const long double error = std::abs(y[i] - expected) / std::max(std::abs(expected), floor);
      worst = std::isnan(error) ? infinity
                                : std::max(worst, static_cast<double>(error / std::numeric_limits<T>::epsilon()));
    }
  }
  return worst;
}

}  // namespace

TEMPLATE_TEST_CASE("elementary functions are accurate to a few units in the last place", "", float, double) {
  using T = TestType;
  const double reach = sizeof(T) == 4 ? 86 : 707;
  const auto log = [](auto x) { return cg::log(x); };
  const auto exact_log = [](auto x) { return std::log(x); };
  const auto tanh = [](auto x) { return cg::tanh(x); };
  const auto exact_tanh = [](auto x) { return std::tanh(x); };
  CHECK(worst_error<T>([](auto x) { return cg::exp(x); }, [](auto x) { return std::exp(x); }, -reach, reach + 2.7) < 2);
  CHECK(worst_error<T>(log, exact_log, 0, 3) < 2);
  CHECK(worst_error<T>(log, exact_log, 1, std::numeric_limits<T>::max()) < 2);
  CHECK(worst_error<T>(log, exact_log, std::numeric_limits<T>::denorm_min(), std::numeric_limits<T>::min()) < 2);
  CHECK(worst_error<T>(tanh, exact_tanh, -12, 12) < 3);
  CHECK(worst_error<T>(tanh, exact_tanh, -1e-4, 1e-4) < 3);
  CHECK(worst_error<T>([](auto x) { return cg::sigmoid(x); }, [](auto x) { return 1 / (1 + std::exp(-x)); }, -80, 80) <
        3);
  CHECK(worst_error<T>([](auto x) { return cg::softplus(x); }, [](auto x) { return std::log1p(std::exp(x)); }, -80,
                       80) < 3);
  CHECK(worst_error<T>([](auto x) { return cg::gelu(x); },
                       [](auto x) { return x * std::erfc(-x / std::sqrt(2.0L)) / 2; }, -4, 8) < 8);
  CHECK(worst_error<T>([](auto x) { return cg::pow(x, 1.5); }, [](auto x) { return std::pow(x, 1.5L); }, 0.01, 100) <
        12);
  for (const double limit : {7.0, 9e3, 2e6, 1e20}) {
    CHECK(worst_error<T>([](auto x) { return cg::sin(x); }, [](auto x) { return std::sin(x); }, -limit, limit, 0.01L) <
          3);
    CHECK(worst_error<T>([](auto x) { return cg::cos(x); }, [](auto x) { return std::cos(x); }, -limit, limit, 0.01L) <
          3);
  }
}

TEST_CASE("tanh never leaves [-1, 1]") {
  float largest = 0;
  for (std::uint64_t seed = 0; seed < 2000; ++seed)
    largest = std::max(largest, cg::max(cg::tanh(random_tensor<float, 64>(seed, 7, 12))));
  CHECK(largest == 1);
  for (const float x : {20.0F, 1e4F, 1e10F, 1e30F}) CHECK(cg::tanh(-x) == -1);
}

TEMPLATE_TEST_CASE("pow has the special cases of std::pow", "", float, double) {
  const std::vector<double> numbers{0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 1e30, infinity, -infinity, not_a_number};
  for (const double x : numbers) {
    for (const double y : numbers) {
      INFO(x << " ^ " << y);
      const auto base = static_cast<TestType>(x);
      const auto exponent = static_cast<TestType>(y);
      CHECK(gap(cg::pow(cg::Tensor<TestType, 2>{base, 1}, exponent)[0], std::pow(base, exponent)) < 3e-5);
    }
  }
}

TEST_CASE("division and square roots are correctly rounded") {
  const auto a = random_tensor<float, 200>(1, 0, 1000);
  const auto b = random_tensor<float, 200>(2, -3, 3);
  const auto quotients = a / b;
  const auto roots = cg::sqrt(a);
  for (std::size_t i = 0; i < a.size(); ++i) CHECK((quotients[i] == a[i] / b[i] && roots[i] == std::sqrt(a[i])));
}
