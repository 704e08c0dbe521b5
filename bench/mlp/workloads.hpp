// The multilayer perceptrons that are timed, and the weights and data that every contender starts from.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "constgrad/core/random.hpp"
#include "harness/entry.hpp"

namespace bench {

enum class Task : unsigned char {
  infer,           // tanh; each output feeds the next input, so this measures latency
  regress_by_sgd,  // tanh, mean squared error
  regress,         // tanh, mean squared error, Adam
  classify         // ReLU, cross-entropy, Adam
};

template <class T, Task Goal, std::size_t Batch, std::size_t... Widths>
struct Mlp {
  using Number = T;
  static constexpr Task task = Goal;
  static constexpr std::size_t batch = Batch;
  static constexpr std::array widths{Widths...};
  static constexpr std::size_t layers = widths.size() - 1;
  static constexpr std::size_t inputs = widths.front();
  static constexpr std::size_t outputs = widths.back();
  static constexpr std::size_t batches = 8;
  static constexpr T rate = static_cast<T>(Goal == Task::regress_by_sgd ? 0.05 : 1e-3);

  template <template <std::size_t...> class Network>
  using As = Network<Widths...>;

  std::vector<std::vector<T>> weights;  // [out, in]
  std::vector<std::vector<T>> biases;
  std::vector<T> x;  // [batches, batch, inputs]
  std::vector<T> y;  // [batches, batch, outputs]
  std::vector<int> labels;

  Mlp() {
    constgrad::Random random{1};
    const auto draw = [&](std::size_t count, double bound) {
      std::vector<T> numbers(count);
      for (T& number : numbers) number = static_cast<T>(bound * ((2 * random.uniform<double>()) - 1));
      return numbers;
    };
    for (std::size_t i = 0; i < layers; ++i) {
      const double bound = 1 / std::sqrt(static_cast<double>(widths[i]));
      weights.push_back(draw(widths[i] * widths[i + 1], bound));
      biases.push_back(draw(widths[i + 1], bound));
    }
    x = draw(batches * Batch * inputs, 1);
    y = draw(batches * Batch * outputs, 1);
    for (std::size_t i = 0; i < batches * Batch; ++i) labels.push_back(static_cast<int>(random.below(outputs)));
  }

  /// Training adds two products for each layer, but needs no gradient of the input.
  static constexpr double multiply_adds() {
    std::size_t count = 0;
    for (std::size_t i = 0; i < layers; ++i)
      count += widths[i] * widths[i + 1] * (Goal == Task::infer ? 1 : i == 0 ? 2 : 3);
    return static_cast<double>(count * Batch);
  }

  static std::string name() {
    constexpr std::array tails{", tanh", ", tanh, MSE, SGD", ", tanh, MSE, Adam", ", ReLU, CE, Adam"};
    std::string text = Goal == Task::infer ? "infer" : "train";
    for (const std::size_t width : widths) text.append(text.size() == 5 ? " " : "-").append(std::to_string(width));
    text += tails.at(static_cast<std::size_t>(Goal));
    return text + (Goal == Task::infer ? "" : ", batch " + std::to_string(Batch)) + (sizeof(T) == 8 ? ", f64" : "");
  }
};

template <class... Problems>
struct Workloads {};

/// Static, or g++ would merge the two builds of the Eigen baseline, whose contenders have one name.
template <template <class> class Contender, class... Problems>
static bool enter_all(Workloads<Problems...> /*problems*/, const char* name) {
  return (enter<Contender<Problems>>(Problems::name(), name) && ...);
}

// The build names them, such as Mlp<float, Task::infer, 1, 3, 4, 4, 1>.
using MlpWorkloads = Workloads<BENCH_WORKLOADS>;

}  // namespace bench
