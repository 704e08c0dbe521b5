// Backpropagation written by hand on fixed-size Eigen. It is built twice: on Eigen's own products, and on OpenBLAS.
#define EIGEN_STACK_ALLOCATION_LIMIT 0
#include <Eigen/Core>
#include <cmath>
#include <cstddef>
#include <type_traits>

#include "mlp/workloads.hpp"

namespace {

using bench::Task;

/// Eigen blocks a product for the caches only if its sizes are dynamic, so a large matrix has those.
constexpr int extent(std::size_t size, std::size_t other) {
  return size * other > 32768 ? Eigen::Dynamic : static_cast<int>(size);
}

/// Samples are columns.
template <class Problem, std::size_t Rows, std::size_t Columns = Problem::batch>
using Matrix = Eigen::Matrix<typename Problem::Number, extent(Rows, Columns), extent(Columns, Rows)>;

template <class Problem, std::size_t Rows, std::size_t Columns>
struct Trained {
  using T = typename Problem::Number;
  using Numbers = Matrix<Problem, Rows, Columns>;
  Numbers value;
  Numbers gradient;
  Numbers mean = Numbers::Zero(Rows, Columns);
  Numbers square = Numbers::Zero(Rows, Columns);

  void update(T rate, T epsilon) {
    if constexpr (Problem::task == Task::regress_by_sgd) {
      value -= rate * gradient;
    } else {
      mean = T(0.9) * mean + T(0.1) * gradient;
      square = T(0.999) * square + T(0.001) * gradient.cwiseAbs2();
      value.array() -= rate * mean.array() / (square.array().sqrt() + epsilon);
    }
  }
};

/// The layer at `Index` and all after it.
template <class Problem, std::size_t Index = 0>
struct Layers {
  using T = typename Problem::Number;
  static constexpr std::size_t inputs = Problem::widths[Index];
  static constexpr std::size_t outputs = Problem::widths[Index + 1];
  static constexpr bool last = Index + 1 == Problem::layers;

  Trained<Problem, outputs, inputs> weight;
  Trained<Problem, outputs, 1> bias;
  Matrix<Problem, outputs> y;
  Matrix<Problem, outputs> dy;
  std::conditional_t<last, const Problem&, Layers<Problem, Index + 1>> rest;

  explicit Layers(const Problem& problem) : rest(problem) {
    weight.value = Matrix<Problem, inputs, outputs>::Map(problem.weights[Index].data(), inputs, outputs).transpose();
    bias.value = Matrix<Problem, outputs, 1>::Map(problem.biases[Index].data());
  }

  /// Returns the last layer.
  auto& forward(const auto& x) {
    y.noalias() = weight.value * x;
    y.colwise() += bias.value;
    if constexpr (last) {
      return *this;
    } else {
      if constexpr (Problem::task == Task::classify) {
        y = y.cwiseMax(T(0));
      } else {
        y = y.array().tanh();
      }
      return rest.forward(y);
    }
  }

  void backward(const auto& x, T rate, T epsilon) {
    if constexpr (!last) {
      rest.backward(y, rate, epsilon);
      dy.noalias() = rest.weight.value.transpose() * rest.dy;
      rest.update(rate, epsilon);
      if constexpr (Problem::task == Task::classify) {
        dy = (y.array() > T(0)).select(dy, T(0));
      } else {
        dy.array() *= T(1) - y.array().square();
      }
    }
    weight.gradient.noalias() = dy * x.transpose();
    bias.gradient = dy.rowwise().sum();
  }

  void update(T rate, T epsilon) {
    weight.update(rate, epsilon);
    bias.update(rate, epsilon);
  }
};

template <class Problem>
struct ByHand {
  using T = typename Problem::Number;
  using Inputs = Matrix<Problem, Problem::inputs>;
  Problem problem;
  Layers<Problem> layers{problem};
  Inputs fed_back = Inputs::Map(problem.x.data(), Problem::inputs, Problem::batch);
  T decays[2]{1, 1};

  double iterate(std::size_t i) {
    const std::size_t row = i % Problem::batches * Problem::batch;
    const auto x = Inputs::Map(&problem.x[row * Problem::inputs], Problem::inputs, Problem::batch);
    if constexpr (Problem::task == Task::infer) {
      const T y = layers.forward(fed_back).y(0);
      fed_back = x.array() + y;
      return static_cast<double>(y);
    } else {
      auto& top = layers.forward(x);
      const T value = loss(top.y, top.dy, row);
      T rate = Problem::rate;
      T root = 1;
      if constexpr (Problem::task != Task::regress_by_sgd) {
        root = std::sqrt(1 - (decays[1] *= T(0.999)));
        rate *= root / (1 - (decays[0] *= T(0.9)));
      }
      layers.backward(x, rate, T(1e-8) * root);
      layers.update(rate, T(1e-8) * root);
      return static_cast<double>(value);
    }
  }

  template <class Y>
  T loss(Y& y, Y& dy, std::size_t row) const {
    if constexpr (Problem::task == Task::classify) {
      y.rowwise() -= y.colwise().maxCoeff().eval();
      dy = y.array().exp();
      const auto sums = dy.colwise().sum().eval();
      dy.array().rowwise() *= (T(1) / (sums.array() * T(Problem::batch))).eval();
      T total = sums.array().log().sum();
      for (int i = 0; i < y.cols(); ++i) {
        const int label = problem.labels[row + static_cast<std::size_t>(i)];
        total -= y(label, i);
        dy(label, i) -= T(1) / Problem::batch;
      }
      return total / Problem::batch;
    } else {
      dy = y - Y::Map(&problem.y[row * Problem::outputs], Problem::outputs, Problem::batch);
      const T value = dy.squaredNorm() / T(Problem::outputs * Problem::batch);
      dy *= T(2) / T(Problem::outputs * Problem::batch);
      return value;
    }
  }
};

#if defined(EIGEN_USE_BLAS)
const bool entered = bench::enter_all<ByHand>(bench::MlpWorkloads{}, "Eigen + OpenBLAS");
#else
const bool entered = bench::enter_all<ByHand>(bench::MlpWorkloads{}, "Eigen by hand");
#endif

}  // namespace
