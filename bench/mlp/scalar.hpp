// An MLP one scalar at a time, for the peers whose unit is the scalar.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "mlp/workloads.hpp"

namespace bench {

/// For each neuron, its bias and then its weights.
template <class Problem>
auto scalar_parameters(const Problem& problem) {
  std::vector<typename Problem::Number> parameters;
  for (std::size_t layer = 0; layer < Problem::layers; ++layer) {
    const auto* weight = problem.weights[layer].data();
    for (const auto bias : problem.biases[layer]) {
      parameters.push_back(bias);
      for (std::size_t i = 0; i < Problem::widths[layer]; ++i) parameters.push_back(*weight++);
    }
  }
  return parameters;
}

/// For each row of a batch, its inputs and then its targets; a label is one-hot.
template <class Problem>
auto scalar_batch(const Problem& problem, std::size_t iteration) {
  std::vector<typename Problem::Number> numbers;
  const std::size_t first = iteration % Problem::batches * Problem::batch;
  for (std::size_t row = first; row < first + Problem::batch; ++row) {
    numbers.insert(numbers.end(), &problem.x[row * Problem::inputs], problem.x.data() + ((row + 1) * Problem::inputs));
    for (std::size_t i = 0; i < Problem::outputs; ++i) {
      const bool labelled = static_cast<std::size_t>(problem.labels[row]) == i;
      numbers.push_back(Problem::task == Task::classify ? labelled : problem.y[(row * Problem::outputs) + i]);
    }
  }
  return numbers;
}

template <class Problem, class Value>
std::vector<Value> scalar_forward(const Value* parameter, std::vector<Value> x) {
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

template <class Problem, class Value>
Value scalar_loss(const Value* parameters, const Value* batch) {
  using T = typename Problem::Number;
  Value loss = T{0};
  for (std::size_t row = 0; row < Problem::batch; ++row, batch += Problem::inputs + Problem::outputs) {
    const Value* target = batch + Problem::inputs;
    Value total = T{0};
    for (const Value& y : scalar_forward<Problem>(parameters, std::vector<Value>(batch, target))) {
      if constexpr (Problem::task == Task::classify) {
        total = total + exp(y);
        loss = loss - y * *target++;
      } else {
        const Value error = y - *target++;
        total = total + error * error;
      }
    }
    loss = loss + (Problem::task == Task::classify ? log(total) : total / T{Problem::outputs});
  }
  return loss / T{Problem::batch};
}

/// SGD or Adam.
template <class Problem>
class ScalarOptimizer {
  using T = typename Problem::Number;

 public:
  explicit ScalarOptimizer(std::size_t count) : means_(count), squares_(count) {}

  /// `weight(i)` is a reference, and `slope(i)` its gradient.
  void step(auto weight, auto slope) {
    const T first = 1 - std::pow(T(0.9), ++steps_);
    const T second = 1 - std::pow(T(0.999), steps_);
    for (std::size_t i = 0; i < means_.size(); ++i) {
      T direction = slope(i);
      if constexpr (Problem::task != Task::regress_by_sgd) {
        means_[i] += T(0.1) * (direction - means_[i]);
        squares_[i] += T(0.001) * (direction * direction - squares_[i]);
        direction = means_[i] / first / (std::sqrt(squares_[i] / second) + T(1e-8));
      }
      weight(i) -= Problem::rate * direction;
    }
  }

 private:
  std::vector<T> means_;
  std::vector<T> squares_;
  T steps_ = 0;
};

}  // namespace bench
