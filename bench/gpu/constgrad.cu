// Times the launchers. compare.py runs this beside PyTorch and JAX; it prints a workload's name and seconds on each
// line.
#include <thrust/tabulate.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <constgrad/constgrad.hpp>
#include <constgrad/cuda/population.cuh>
#include <constgrad/cuda/predict.cuh>
#include <constgrad/cuda/trainer.cuh>
#include <cstdio>

namespace cg = constgrad;

struct SquaredError {
  constexpr auto operator()(const auto& net, auto x, auto y) const { return cg::mse(net(x), y); }
};

struct Uniform {
  __host__ __device__ float operator()(std::size_t i) const { return (2 * cg::Random{i}.uniform<float>()) - 1; }
};

thrust::device_vector<float> drawn(std::size_t count) {
  thrust::device_vector<float> numbers(count);
  thrust::tabulate(numbers.begin(), numbers.end(), Uniform{});
  return numbers;
}

/// The median of 21 calls. Each launcher waits for its kernels.
template <class Call>
void report(const char* workload, Call call) {
  std::array<double, 21> times{};
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    call();
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  std::printf("%s %g\n", workload, times[times.size() / 2]);
}

int main() {
  constexpr std::size_t members = 100000;
  const auto own_x = drawn(members * 12);
  const auto own_y = drawn(members * 4);
  cg::cuda::Population<cg::SGD<cg::MLP<3, 4, 4, 1>::with<cg::Tanh>>> population(members, 1, {.learning_rate = 0.05F});
  report("population",
         [&] { population.train(SquaredError{}, 100, cg::cuda::rows<4, 3>(own_x), cg::cuda::rows<4, 1>(own_y)); });

  cg::MLP<16, 64, 64, 4>::with<cg::Tanh> net;
  cg::initialize(net, 1);
  const auto many = drawn(std::size_t{4000000} * 16);
  thrust::device_vector<float> outputs;
  cg::cuda::Predictor predictor(net);
  report("inference", [&] { predictor(cg::cuda::rows<16>(many), outputs); });

  constexpr std::size_t batch = 16384;
  const auto x = drawn(batch * 16);
  const auto y = drawn(batch * 4);
  cg::cuda::Trainer trainer(net, cg::Adam{net});
  report("training", [&] { trainer.step(SquaredError{}, cg::cuda::rows<16>(x), cg::cuda::rows<4>(y)); });
}
