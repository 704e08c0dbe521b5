// The workloads on the dynamic graph.
#include <cstddef>
#include <utility>
#include <vector>

#include "baselines/dynamic_graph.hpp"
#include "mlp/scalar.hpp"

namespace {

template <class Problem>
struct Dynamic {
  using T = typename Problem::Number;
  using Values = std::vector<dynamic::Value<T>>;
  static Values values(const std::vector<T>& numbers) { return {numbers.begin(), numbers.end()}; }

  Problem problem;
  Values parameters = values(bench::scalar_parameters(problem));
  bench::ScalarOptimizer<Problem> optimizer{parameters.size()};
  std::vector<T> fed_back{problem.x.begin(), problem.x.begin() + Problem::inputs};

  double iterate(std::size_t i) {
    if constexpr (Problem::task == bench::Task::infer) {
      const T y = bench::scalar_forward<Problem>(parameters.data(), values(fed_back))[0].number();
      for (std::size_t j = 0; j < Problem::inputs; ++j)
        fed_back[j] = problem.x[(i % Problem::batches * Problem::inputs) + j] + y;
      return static_cast<double>(y);
    } else {
      const auto loss = bench::scalar_loss<Problem>(parameters.data(), values(bench::scalar_batch(problem, i)).data());
      loss.backward();
      optimizer.step([&](std::size_t k) -> T& { return parameters[k].number(); },
                     [&](std::size_t k) { return std::exchange(parameters[k].gradient(), 0); });
      return static_cast<double>(loss.number());
    }
  }
};

const bool entered = bench::enter_all<Dynamic>(bench::MlpWorkloads{}, "dynamic graph");

}  // namespace
