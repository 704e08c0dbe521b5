// The training workloads in CppAD: taped and optimised once, with the batch as dynamic parameters.
#include "baselines/cppad.hpp"

#include <cstddef>
#include <vector>

#include "mlp/scalar.hpp"

namespace {

template <class Problem>
struct Taped {
  using Values = std::vector<CppAD::AD<float>>;
  Problem problem;
  std::vector<float> parameters = bench::scalar_parameters(problem);
  bench::ScalarOptimizer<Problem> optimizer{parameters.size()};
  std::vector<std::vector<float>> batches;
  std::vector<float> seed{1};
  CppAD::ADFun<float> loss;

  Taped() {
    for (std::size_t i = 0; i < Problem::batches; ++i) batches.push_back(bench::scalar_batch(problem, i));
    Values weights(parameters.begin(), parameters.end());
    Values batch(batches[0].begin(), batches[0].end());
    CppAD::Independent(weights, 0, false, batch);
    loss.Dependent(weights, Values{bench::scalar_loss<Problem>(weights.data(), batch.data())});
    loss.optimize("no_conditional_skip no_compare_op");
  }

  double iterate(std::size_t i) {
    loss.new_dynamic(batches[i % Problem::batches]);
    const float value = loss.Forward(0, parameters)[0];
    const std::vector<float> gradient = loss.Reverse(1, seed);
    optimizer.step([&](std::size_t k) -> float& { return parameters[k]; }, [&](std::size_t k) { return gradient[k]; });
    return static_cast<double>(value);
  }
};

const bool entered = bench::enter_all<Taped>(bench::MlpWorkloads{}, "CppAD");

}  // namespace
