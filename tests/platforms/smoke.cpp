// A check without a test framework, for builds with unusual flags: other instruction sets, -ffast-math, no exceptions.
// Vector kernels must agree with the scalar lane, which the compiler evaluates exactly as written.
#include <constgrad/constgrad.hpp>
#include <constgrad/int8/quantize.hpp>
#include <cstdio>

namespace {

namespace cg = constgrad;

int failures = 0;

void check(bool holds, const char* what) {
  if (!holds) std::printf("failed: %s\n", what);
  failures += holds ? 0 : 1;
}

template <class T, std::size_t... Sizes>
constexpr cg::Tensor<T, Sizes...> draw(T reach) {
  cg::Random random{1};
  cg::Tensor<T, Sizes...> x;
  for (T& element : x) element = reach * ((2 * random.uniform<T>()) - 1);
  return x;
}

template <class X>
bool is_close(const X& actual, const X& expected, int epsilons) {
  const auto error = cg::max(cg::abs(actual - expected) / (cg::abs(expected) + 1));
  return error <= static_cast<decltype(error)>(epsilons) * std::numeric_limits<decltype(error)>::epsilon();
}

constexpr auto functions = [](auto x) {
  const auto size = cg::abs(x) + 0.01;
  return cg::stack(cg::exp(x), cg::log(size), cg::sqrt(size), cg::sin(x), cg::cos(x), cg::tanh(x), cg::sigmoid(x),
                   cg::gelu(x), cg::softplus(x), cg::softmax(x), cg::dropout(x, 0.5, cg::DropoutKey{1, 2}));
};

constexpr auto loss = [](const auto& net, auto x, auto y) { return cg::cross_entropy(net(x), y); };

template <class Net>
constexpr Net initial() {
  Net net;
  cg::initialize(net, 1);
  return net;
}

template <class T>
void check_type() {
  constexpr auto x = draw<T, 37>(60);
  constexpr auto expected = functions(x);
  auto varying = x;
  check(is_close(functions(varying), expected, 6), "elementary functions");
  varying.fill(-10000);
  check(cg::max(cg::abs(cg::tanh(varying) + 1)) == 0 && cg::max(cg::exp(varying)) == 0, "saturation");

  using Net = typename cg::MLP<5, 19, 4, 3>::with<cg::Tanh>::as<T>;
  constexpr Net start = initial<Net>();
  constexpr auto rows = draw<T, 7, 5>(1);
  constexpr cg::Tensor<int, 7> labels{0, 1, 2, 2, 1, 0, 1};
  constexpr Net slopes = std::get<1>(cg::value_and_grad(loss, start, rows, labels));
  Net net = initial<Net>();
  check(net.template layer<2>().weight.tensor() == start.template layer<2>().weight.tensor(), "seeded weights");
  const auto [value, gradient] = cg::value_and_grad(loss, net, rows, labels);
  check(is_close(gradient.template layer<0>().weight.tensor(), slopes.template layer<0>().weight.tensor(), 2),
        "gradient");

  cg::Adam optimizer{net, {.learning_rate = static_cast<T>(0.05)}};
  auto bad = rows;
  bad(3, 3) = cg::simd::not_a_number<T>();
  cg::train_step(loss, net, optimizer, bad, labels);
  check(optimizer.skipped_steps() == 1, "skipping a NaN");
  for (int step = 0; step < 100; ++step) cg::train_step(loss, net, optimizer, rows, labels);
  check(cg::evaluate(loss, net, rows, labels) < value / 20, "training");
}

}  // namespace

int main() {
  check_type<float>();
  check_type<double>();
  const auto net = initial<cg::MLP<5, 19, 3>::with<cg::Tanh>>();
  const auto rows = draw<float, 7, 5>(1);
  check(cg::max(cg::abs(cg::quantize(net, rows)(cg::view<5>(rows)) - net(cg::view<5>(rows)))) < 0.01F, "int8");
  return failures;
}
