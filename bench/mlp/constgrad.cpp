// The workloads through the interface that users call.
#include "constgrad/constgrad.hpp"

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "mlp/workloads.hpp"

namespace {

namespace cg = constgrad;
using bench::Task;

constexpr auto squared_error = [](const auto& net, auto x, auto y) { return cg::mse(net(x), y); };
constexpr auto classification = [](const auto& net, auto x, auto y) { return cg::cross_entropy(net(x), y); };

template <class Problem>
struct Network {
  using T = typename Problem::Number;
  using Hidden = std::conditional_t<Problem::task == Task::classify, cg::ReLU, cg::Tanh>;
  using Net = typename Problem::template As<cg::MLP>::template with<Hidden>::template as<T>;

  static constexpr double multiply_adds = Problem::multiply_adds();
  Problem problem;
  Net net;

  Network() {
    std::size_t next = 0;
    cg::for_each_parameter(net, [&](std::string_view /*name*/, auto& parameter) {
      const auto& numbers = (next % 2 == 0 ? problem.weights : problem.biases)[next / 2];
      for (std::size_t i = 0; i < numbers.size(); ++i) parameter.at(i) = numbers[i];
      ++next;
    });
  }
};

template <class Problem>
struct Inference : Network<Problem> {
  cg::Tensor<typename Problem::Number, Problem::inputs> x = cg::view<Problem::inputs>(this->problem.x.data());

  double iterate(std::size_t i) {
    const auto y = this->net(x);
    x = cg::view<Problem::inputs>(&this->problem.x[i % Problem::batches * Problem::inputs]) + y[0];
    return static_cast<double>(y[0]);
  }
};

template <class Problem>
struct Training : Network<Problem> {
  using Net = typename Network<Problem>::Net;
  static constexpr std::size_t batch = Problem::batch;
  std::conditional_t<Problem::task == Task::regress_by_sgd, cg::SGD<Net>, cg::Adam<Net>> optimizer{
      {.learning_rate = Problem::rate}};

  double iterate(std::size_t i) {
    const std::size_t row = i % Problem::batches * batch;
    if constexpr (Problem::task == Task::classify) {
      return step(classification, row, cg::view<batch>(&this->problem.labels[row]));
    } else {
      return step(squared_error, row, cg::view<batch, Problem::outputs>(&this->problem.y[row * Problem::outputs]));
    }
  }

  template <class Loss, class Y>
  double step(Loss loss, std::size_t row, Y y) {
    const auto x = cg::view<batch, Problem::inputs>(&this->problem.x[row * Problem::inputs]);
    using Workspace = cg::TrainingWorkspace<Loss, Net, std::remove_const_t<decltype(x)>, Y>;
    if constexpr (sizeof(Workspace) <= cg::max_stack_bytes) {
      return static_cast<double>(cg::train_step(loss, this->net, optimizer, x, y));
    } else {
      static Workspace workspace;
      return static_cast<double>(cg::train_step(workspace, loss, this->net, optimizer, x, y));
    }
  }
};

template <class Problem>
using Ours = std::conditional_t<Problem::task == Task::infer, Inference<Problem>, Training<Problem>>;

const bool entered = bench::enter_all<Ours>(bench::MlpWorkloads{}, bench::ours);

}  // namespace
