// The workloads on the dynamic graph, one scalar at a time.
#include <cmath>
#include <cstddef>
#include <vector>

#include "baselines/dynamic_graph.hpp"
#include "mlp/workloads.hpp"

namespace {

using bench::Task;

template <class Problem>
struct Dynamic {
  using T = typename Problem::Number;
  using Value = dynamic::Value<T>;

  Problem problem;
  std::vector<Value> parameters;  // For each neuron, its bias and then its weights.
  std::vector<T> means;
  std::vector<T> squares;
  std::vector<T> fed_back{problem.x.begin(), problem.x.begin() + Problem::inputs};

  Dynamic() {
    for (std::size_t layer = 0; layer < Problem::layers; ++layer) {
      const T* weight = problem.weights[layer].data();
      for (const T bias : problem.biases[layer]) {
        parameters.emplace_back(bias);
        for (std::size_t i = 0; i < Problem::widths[layer]; ++i) parameters.emplace_back(*weight++);
      }
    }
    means.resize(parameters.size());
    squares.resize(parameters.size());
  }

  std::vector<Value> forward(const T* inputs) const {
    std::vector<Value> x(inputs, inputs + Problem::inputs);
    const Value* parameter = parameters.data();
    for (std::size_t layer = 1; layer <= Problem::layers; ++layer) {
      std::vector<Value> y;
      for (std::size_t neuron = 0; neuron < Problem::widths[layer]; ++neuron) {
        Value sum = *parameter++;
        for (const Value& input : x) sum = sum + *parameter++ * input;
        if (layer < Problem::layers) sum = Problem::task == Task::classify ? relu(sum) : tanh(sum);
        y.push_back(sum);
      }
      x = y;
    }
    return x;
  }

  [[nodiscard]] Value loss_of(std::size_t row) const {
    const std::vector<Value> y = forward(&problem.x[row * Problem::inputs]);
    Value total;
    for (std::size_t i = 0; i < y.size(); ++i) {
      const Value error = y[i] - problem.y[(row * y.size()) + i];
      total = total + (Problem::task == Task::classify ? exp(y[i]) : error * error);
    }
    return Problem::task == Task::classify ? log(total) - y[static_cast<std::size_t>(problem.labels[row])]
                                           : total / T(Problem::outputs);
  }

  void update(std::size_t step) {
    const T first = 1 - std::pow(T(0.9), T(step));
    const T second = 1 - std::pow(T(0.999), T(step));
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      T direction = std::exchange(parameters[i].gradient(), 0);
      if constexpr (Problem::task != Task::regress_by_sgd) {
        means[i] += T(0.1) * (direction - means[i]);
        squares[i] += T(0.001) * (direction * direction - squares[i]);
        direction = means[i] / first / (std::sqrt(squares[i] / second) + T(1e-8));
      }
      parameters[i].number() -= Problem::rate * direction;
    }
  }

  double iterate(std::size_t i) {
    const std::size_t first = i % Problem::batches * Problem::batch;
    if constexpr (Problem::task == Task::infer) {
      const T y = forward(fed_back.data())[0].number();
      for (std::size_t j = 0; j < Problem::inputs; ++j) fed_back[j] = problem.x[(first * Problem::inputs) + j] + y;
      return static_cast<double>(y);
    } else {
      Value loss;
      for (std::size_t row = first; row < first + Problem::batch; ++row) loss = loss + loss_of(row);
      loss = loss / T(Problem::batch);
      loss.backward();
      update(i + 1);
      return static_cast<double>(loss.number());
    }
  }
};

const bool entered = bench::enter_all<Dynamic>(bench::MlpWorkloads{}, "dynamic graph");

}  // namespace
