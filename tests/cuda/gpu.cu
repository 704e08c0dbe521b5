// Compares kernels and launchers with the host. Without a GPU it says so, and exits with the code for a skipped test.
#include <algorithm>
#include <cmath>
#include <constgrad/constgrad.hpp>
#include <constgrad/cuda/population.cuh>
#include <constgrad/cuda/predict.cuh>
#include <constgrad/cuda/trainer.cuh>
#include <cstdio>
#include <vector>

namespace cg = constgrad;

using Tiny = cg::MLP<3, 4, 4, 1>::with<cg::Tanh>;
using Wide = cg::MLP<16, 64, 64, 4>::with<cg::Tanh>;

struct SquaredError {
  constexpr auto operator()(const auto& net, auto x, auto y) const { return cg::mse(net(x), y); }
};
struct Classification {
  constexpr auto operator()(const auto& net, auto x, auto y) const { return cg::cross_entropy(net(x), y); }
};

/// A user's module, with many kinds of operation.
struct Mixed : cg::Module<Mixed> {
  BOOST_HANA_DEFINE_STRUCT(Mixed, (cg::Linear<3, 6, double>, up), (cg::LayerNorm<6, double>, norm),
                           (cg::Linear<6, 3, double>, down));
  [[nodiscard]] constexpr auto forward(auto x) const {
    return x + down(cg::gelu(norm(up(cg::sin(x)))) * cg::softmax(cg::concat<-1>(x, cg::exp(x))));
  }
};

int failures = 0;

template <class A, class B>
void check_close(const char* what, const A& actual, const B& expected) {
  const auto close = [](double a, double b) { return std::abs(a - b) <= 1e-4 * (std::abs(b) + 0.1); };
  const bool same = std::equal(actual.begin(), actual.end(), expected.begin(), expected.end(), close);
  std::printf("%s: %s\n", what, same ? "agrees" : "DIFFERS");
  failures += same ? 0 : 1;
}

template <class M>
std::vector<double> numbers_of(const M& model) {
  std::vector<double> numbers;
  cg::for_each_parameter(model, [&](auto /*name*/, const auto& tensor) {
    numbers.insert(numbers.end(), tensor.storage().begin(), tensor.storage().end());
  });
  return numbers;
}

template <class T, std::size_t... Sizes>
cg::Tensor<T, Sizes...> draw(std::uint64_t seed, double reach = 1) {
  cg::Random random{seed};
  cg::Tensor<T, Sizes...> x;
  for (T& number : x) number = static_cast<T>(reach * random.uniform<double>());
  return x;
}

template <class X>
auto on_gpu(const X& x) {
  return thrust::device_vector<typename X::value_type>(x.begin(), x.end());
}

template <class T>
std::vector<T> on_host(const thrust::device_vector<T>& numbers) {
  std::vector<T> copy(numbers.size());
  thrust::copy(numbers.begin(), numbers.end(), copy.data());
  return copy;
}

/// Everything that a user's kernel may call.
__host__ __device__ void particle(Tiny net, float position, float* results) {
  const cg::Tensor<float, 3> x{position, 1, -position};
  const cg::Tensor<float, 1> y{0.5};
  constexpr auto loss = [](const auto& model, auto a, auto b) { return cg::mse(model(a), b); };
  results[0] = net(x)[0];
  results[1] = cg::jacobian(net, x)[2];
  const auto [value, gradient] = cg::value_and_grad(loss, net, x, y);
  results[2] = value + gradient.layer<0>().weight(1, 2);
  cg::Adam optimizer{net, {.learning_rate = 0.01F}};
  for (int step = 0; step < 20; ++step) results[3] = cg::train_step(loss, net, optimizer, x, y);
}

__global__ void particles(Tiny net, float* results) {
  particle(net, static_cast<float>(threadIdx.x) / 16, results + (std::size_t{4} * threadIdx.x));
}

void check_own_kernel() {
  Tiny net;
  cg::initialize(net, 1);
  std::vector<float> expected(160);
  for (std::size_t i = 0; i < 40; ++i) particle(net, static_cast<float>(i) / 16, &expected[4 * i]);
  thrust::device_vector<float> results(expected.size());
  particles<<<1, 40>>>(net, thrust::raw_pointer_cast(results.data()));
  check_close("a user's kernel", on_host(results), expected);
}

template <class Net, std::size_t Inputs>
void check_predictor() {
  using T = cg::NumberOf<Net>;
  Net net;
  cg::initialize(net, 1);
  const auto x = draw<T, 301, Inputs>(1);
  const auto inputs = on_gpu(x);
  thrust::device_vector<T> outputs;
  cg::cuda::Predictor{net}(cg::cuda::rows<Inputs>(inputs), outputs);
  check_close("Predictor", on_host(outputs), net(x));
}

void check_population() {
  const auto own = draw<float, 130, 4, 3>(1);
  const auto targets = draw<float, 4, 1>(2);
  const auto inputs = on_gpu(own);
  cg::cuda::Population<cg::SGD<Tiny>> population(130, 5, {.learning_rate = 0.05F});
  population.train(SquaredError{}, 10, cg::cuda::rows<4, 3>(inputs), targets);
  const auto members = population.members();
  for (const std::size_t i : {0, 129}) {
    Tiny net;
    cg::initialize(net, 5 + i);
    cg::SGD optimizer{net, {.learning_rate = 0.05F}};
    for (int step = 0; step < 10; ++step)
      cg::train_step(SquaredError{}, net, optimizer, cg::view<4, 3>(&own(i, 0, 0)), targets);
    check_close("Population", numbers_of(members[i].model), numbers_of(net));
  }
}

template <class Net, std::size_t Inputs>
void check_trainer(bool ends_with_bad_label) {
  using T = cg::NumberOf<Net>;
  Net net;
  cg::initialize(net, 1);
  cg::Adam optimizer{net, {.epsilon = 0.01F, .max_gradient_norm = 0.05F}};
  cg::cuda::Trainer trainer(net, optimizer);
  const auto x = draw<T, 301, Inputs>(1);
  auto y = draw<int, 301>(2, 3);
  y[7] = -100;
  const auto inputs = on_gpu(x);
  auto labels = on_gpu(y);
  const auto step = [&] {
    return trainer.step(Classification{}, cg::cuda::rows<Inputs>(inputs), cg::cuda::rows<>(labels));
  };
  const std::array losses{step(), step()};
  const std::array expected{cg::train_step(Classification{}, net, optimizer, x, y),
                            cg::train_step(Classification{}, net, optimizer, x, y)};
  check_close("Trainer's losses", losses, expected);
  check_close("Trainer's weights", numbers_of(trainer.model()), numbers_of(net));
  if (!ends_with_bad_label) return;

  // A trap spoils the CUDA context, so this is the program's last act.
  labels[300] = 9;
  try {
    step();
    std::puts("a bad label went unreported");
    ++failures;
  } catch (const thrust::system_error& error) {
    std::printf("a bad label reaches the caller: %s\n", error.what());
  }
  std::fflush(stdout);
  std::_Exit(failures);
}

int main(int argc, char** /*argv*/) {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return std::puts("skipped: there is no GPU"), 77;
  check_own_kernel();
  check_predictor<Wide, 16>();
  check_predictor<Mixed, 3>();
  check_population();
  check_trainer<Wide, 16>(false);
  // Any argument leaves the trap out, for compute-sanitizer.
  check_trainer<Mixed, 3>(argc == 1);
  return failures;
}
