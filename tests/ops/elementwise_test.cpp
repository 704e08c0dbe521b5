// One table of operations drives every check.
#include <numbers>

#include "support/testing.hpp"

namespace {

/// An operation of two operands, its definition, and a range for both in which it is smooth or nearly so.
template <class F>
struct Row {
  const char* name;
  F function;
  double (*exact)(double, double);
  double low = -2;
  double high = 2;
};
template <class F>
Row(const char*, F, double (*)(double, double), double = 0, double = 0) -> Row<F>;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double with_nan(double a, double b, double otherwise) {
  return std::isnan(a) || std::isnan(b) ? not_a_number : otherwise;
}

// clang-format off
constexpr std::tuple table{
    Row{"+", [](auto a, auto b) { return a + b; }, +[](double a, double b) { return a + b; }},
    Row{"-", [](auto a, auto b) { return a - b; }, +[](double a, double b) { return a - b; }},
    Row{"*", [](auto a, auto b) { return a * b; }, +[](double a, double b) { return a * b; }},
    Row{"/", [](auto a, auto b) { return a / b; }, +[](double a, double b) { return a / b; }, 0.5, 2},
    Row{"negate", [](auto a, auto) { return -a; }, +[](double a, double) { return -a; }},
    Row{"square", [](auto a, auto) { return cg::square(a); }, +[](double a, double) { return a * a; }},
    Row{"pow", [](auto a, auto b) { return cg::pow(a, b); }, +[](double a, double b) { return std::pow(a, b); }, 0.5, 2},
    Row{"cube", [](auto a, auto) { return cg::pow(a, 3); }, +[](double a, double) { return a * a * a; }},
    Row{"inverse square", [](auto a, auto) { return cg::pow(a, -2); }, +[](double a, double) { return 1 / (a * a); }, 0.5, 2},
    Row{"exp", [](auto a, auto) { return cg::exp(a); }, +[](double a, double) { return std::exp(a); }},
    Row{"log", [](auto a, auto) { return cg::log(a); }, +[](double a, double) { return std::log(a); }, 0.1, 5},
    Row{"sqrt", [](auto a, auto) { return cg::sqrt(a); }, +[](double a, double) { return std::sqrt(a); }, 0.1, 5},
    Row{"abs", [](auto a, auto) { return cg::abs(a); }, +[](double a, double) { return std::abs(a); }},
    Row{"sin", [](auto a, auto) { return cg::sin(a); }, +[](double a, double) { return std::sin(a); }, -9, 9},
    Row{"cos", [](auto a, auto) { return cg::cos(a); }, +[](double a, double) { return std::cos(a); }, -9, 9},
    Row{"tanh", [](auto a, auto) { return cg::tanh(a); }, +[](double a, double) { return std::tanh(a); }},
    Row{"sigmoid", [](auto a, auto) { return cg::sigmoid(a); }, +[](double a, double) { return sigmoid(a); }},
    Row{"relu", [](auto a, auto) { return cg::relu(a); }, +[](double a, double) { return a <= 0 ? 0 : a; }},
    Row{"leaky_relu", [](auto a, auto b) { return cg::leaky_relu(a, b); }, +[](double a, double b) { return a > 0 ? a : a * b; }},
    Row{"gelu", [](auto a, auto) { return cg::gelu(a); }, +[](double a, double) { return a * std::erfc(-a / std::numbers::sqrt2) / 2; }},
    Row{"gelu_tanh", [](auto a, auto) { return cg::gelu_tanh(a); }, +[](double a, double) { return a * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (a + 0.044715 * a * a * a))) / 2; }},
    Row{"elu", [](auto a, auto) { return cg::elu(a); }, +[](double a, double) { return a > 0 ? a : std::expm1(a); }},
    Row{"silu", [](auto a, auto) { return cg::silu(a); }, +[](double a, double) { return a * sigmoid(a); }},
    Row{"softplus", [](auto a, auto) { return cg::softplus(a); }, +[](double a, double) { return std::log1p(std::exp(a)); }},
    Row{"minimum", [](auto a, auto b) { return cg::minimum(a, b); }, +[](double a, double b) { return with_nan(a, b, std::min(a, b)); }},
    Row{"maximum", [](auto a, auto b) { return cg::maximum(a, b); }, +[](double a, double b) { return with_nan(a, b, std::max(a, b)); }},
    Row{"clamp below", [](auto a, auto b) { return cg::clamp(a, b, 1); }, +[](double a, double b) { return with_nan(a, b, std::min(std::max(a, b), 1.0)); }},
    Row{"clamp above", [](auto a, auto b) { return cg::clamp(a, -1, b); }, +[](double a, double b) { return with_nan(a, b, std::min(std::max(a, -1.0), b)); }},
    Row{"where", [](auto a, auto b) { return cg::where(a > b, a * 2, b * 3); }, +[](double a, double b) { return a > b ? a * 2 : b * 3; }},
    Row{"comparisons", [](auto a, auto b) { return (a <= b) + 2 * (a >= b) + 4 * cg::equal(a, b) + 8 * cg::not_equal(a, b); }, +[](double a, double b) { return a < b ? 9.0 : a > b ? 10.0 : a == b ? 7.0 : 8.0; }},
};
// clang-format on

// One whole register of the widest kind, and a partial one.
constexpr std::size_t length = 19;

template <class F>
struct Seeded {
  constexpr auto operator()(auto a, auto b, auto seed) const { return cg::dot(F{}(a, b), seed); }
};

/// The value and both slopes of each element.
using Results = std::array<std::vector<double>, 3>;

template <class F, class T>
Results run_vector(const std::vector<double>& a, const std::vector<double>& b, double seed) {
  using Vector = cg::Tensor<T, length>;
  const Vector x(cg::view<length>(a));
  const Vector y(cg::view<length>(b));
  Vector seeds;
  seeds.fill(static_cast<T>(seed));
  const auto [sum, dx, dy] = cg::value_and_grad<0, 1>(Seeded<F>{}, x, y, seeds);
  const Vector values = F{}(x, y);
  return {{{values.begin(), values.end()}, {dx.begin(), dx.end()}, {dy.begin(), dy.end()}}};
}

struct Subject {
  const char* name;
  double (*exact)(double, double);
  double low;
  double high;
  decltype(&run_vector<std::plus<>, float>) in_float;
  decltype(in_float) in_double;
  std::tuple<double, double, double> (*scalar)(double, double);
  std::tuple<double, double, double> constant;  // At (0.75, 1.25).
};

template <class F>
Subject subject_of(const Row<F>& row) {
  constexpr auto constant = cg::value_and_grad<0, 1>(F{}, 0.75, 1.25);
  return {row.name,
          row.exact,
          row.low,
          row.high,
          run_vector<F, float>,
          run_vector<F, double>,
          [](double a, double b) { return cg::value_and_grad<0, 1>(F{}, a, b); },
          constant};
}

std::vector<Subject> subjects() {
  return std::apply([](const auto&... row) { return std::vector{subject_of(row)...}; }, table);
}

std::vector<double> draw(const Subject& subject, std::uint64_t seed) {
  const auto numbers = random_tensor<float, length>(seed, subject.low, subject.high);
  return {numbers.begin(), numbers.end()};
}

}  // namespace

TEST_CASE("each operation matches its definition and its central differences, in vectors and in scalars") {
  for (const Subject& subject : subjects()) {
    INFO(subject.name);
    const std::vector<double> a = draw(subject, 1);
    const std::vector<double> b = draw(subject, 2);
    const Results wide = subject.in_double(a, b, 1);
    const Results narrow = subject.in_float(a, b, 1);
    for (std::size_t i = 0; i < length; ++i) {
      constexpr double h = 1e-6;
      CHECK(gap(wide[0][i], subject.exact(a[i], b[i])) < 1e-14);
      CHECK(gap(wide[1][i], (subject.exact(a[i] + h, b[i]) - subject.exact(a[i] - h, b[i])) / (2 * h)) < 1e-8);
      CHECK(gap(wide[2][i], (subject.exact(a[i], b[i] + h) - subject.exact(a[i], b[i] - h)) / (2 * h)) < 1e-8);
      const auto [y, da, db] = subject.scalar(a[i], b[i]);
      CHECK(gap(std::array{y, da, db}, std::array{wide[0][i], wide[1][i], wide[2][i]}) < 1e-14);
    }
    for (std::size_t part = 0; part < 3; ++part) CHECK(gap(narrow.at(part), wide.at(part)) < 2e-6);
  }
}

TEST_CASE("constant evaluation agrees with run time, and a zero seed gives a zero gradient") {
  for (const Subject& subject : subjects()) {
    INFO(subject.name);
    const auto as_array = [](auto... numbers) { return std::array{numbers...}; };
    CHECK(gap(std::apply(as_array, subject.constant), std::apply(as_array, subject.scalar(0.75, 1.25))) < 1e-15);
    const Results results = subject.in_float(draw(subject, 1), draw(subject, 2), 0);
    CHECK(gap(results[1], std::vector<double>(length)) == 0);
    CHECK(gap(results[2], std::vector<double>(length)) == 0);
  }
}

TEST_CASE("zeros, infinities and NaN give what the definitions give") {
  const std::vector<double> specials{0, -0.0, infinity, -infinity, not_a_number, 1.5};
  for (const Subject& subject : subjects()) {
    for (const double a : specials) {
      for (const double b : specials) {
        INFO(subject.name << " of " << a << " and " << b);
        const std::vector<double> as(length, a);
        const std::vector<double> bs(length, b);
        const std::vector<double> expected(length, subject.exact(a, b));
        CHECK(gap(subject.in_float(as, bs, 1)[0], expected) < 1e-6);
        CHECK(gap(subject.in_double(as, bs, 1)[0], expected) < 1e-14);
        CHECK(gap(std::get<0>(subject.scalar(a, b)), expected[0]) < 1e-14);
      }
    }
  }
}

TEST_CASE("edges follow PyTorch") {
  struct Edge {
    std::string name;
    double a, b, value, da, db;
  };
  const std::vector<Edge> edges{{"relu", 0, 0, 0, 0, 0},
                                {"abs", 0, 0, 0, 0, 0},
                                {"pow", 0, 0, 1, 0, 0},
                                {"cube", -2, 0, -8, 12, 0},
                                {"pow", -2, 3, -8, 12, not_a_number},
                                {"pow", 0, 2, 0, 0, 0},
                                {"maximum", 1, 1, 1, 0.5, 0.5},
                                {"minimum", 1, 1, 1, 0.5, 0.5},
                                {"clamp below", 1, 0, 1, 1, 0},
                                {"clamp below", 0, 0, 0, 1, 0},
                                {"tanh", 100, 0, 1, 0, 0},
                                {"tanh", -100, 0, -1, 0, 0},
                                {"tanh", infinity, 0, 1, 0, 0},
                                {"tanh", -infinity, 0, -1, 0, 0},
                                {"sigmoid", 100, 0, 1, 0, 0},
                                {"sigmoid", -100, 0, 0, 0, 0},
                                {"sigmoid", infinity, 0, 1, 0, 0},
                                {"sigmoid", -infinity, 0, 0, 0, 0},
                                {"softplus", 100, 0, 100, 1, 0},
                                {"gelu", 100, 0, 100, 1, 0},
                                {"gelu", -100, 0, 0, 0, 0},
                                {"gelu_tanh", 100, 0, 100, 1, 0},
                                {"gelu_tanh", -100, 0, 0, 0, 0},
                                {"silu", 100, 0, 100, 1, 0},
                                {"silu", -100, 0, 0, 0, 0}};
  const std::vector<Subject> all = subjects();
  for (const Edge& edge : edges) {
    INFO(edge.name << " of " << edge.a << " and " << edge.b);
    const Subject& subject =
        *std::find_if(all.begin(), all.end(), [&](const Subject& s) { return s.name == edge.name; });
    for (const auto run : {subject.in_float, subject.in_double}) {
      const Results results = run(std::vector<double>(length, edge.a), std::vector<double>(length, edge.b), 1);
      const std::array actual{results[0][0], results[1][0], results[2][0]};
      CHECK(gap(actual, std::array{edge.value, edge.da, edge.db}) < (edge.a == -2 ? 1e-6 : 1e-40));
    }
  }
}

TEST_CASE("a closed gate stops an infinite gradient, and stop_gradient any") {
  CHECK(std::get<1>(cg::value_and_grad([](auto x) { return cg::sqrt(cg::relu(x)); }, -1.0)) == 0);
  CHECK(std::get<1>(cg::value_and_grad([](auto x) { return cg::sqrt(cg::maximum(x, 0)); }, -1.0)) == 0);
  STATIC_REQUIRE(cg::value_and_grad([](auto x) { return x * cg::stop_gradient(x * x); }, 3.0) == std::tuple{27.0, 9.0});
}
