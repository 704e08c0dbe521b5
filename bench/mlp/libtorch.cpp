// The workloads in libtorch, with its fused optimizers.
#include <ATen/Parallel.h>
#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/_fused_sgd.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/tensor.h>
#include <ATen/ops/zeros_like.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <cstddef>
#include <vector>

#include "mlp/workloads.hpp"

namespace {

using bench::Task;

template <class Problem>
struct Torch {
  using Tensors = std::vector<at::Tensor>;
  Problem problem;
  Tensors weights, means, squares;
  Tensors x = batches(at::tensor(problem.x).view({Problem::batches, Problem::batch, -1}));
  Tensors y =
      batches(Problem::task == Task::classify ? at::tensor(problem.labels).to(at::kLong).view({Problem::batches, -1})
                                              : at::tensor(problem.y).view({Problem::batches, Problem::batch, -1}));
  at::Tensor fed_back = x[0];
  at::Tensor step = at::zeros_like(at::ones({}));

  static Tensors batches(const at::Tensor& all) { return all.unbind(); }

  Torch() {
    at::set_num_threads(1);
    for (std::size_t i = 0; i < Problem::layers; ++i) {
      weights.push_back(at::tensor(problem.weights[i]).view({-1, static_cast<long>(Problem::widths[i])}).clone());
      weights.push_back(at::tensor(problem.biases[i]));
    }
    for (at::Tensor& weight : weights) {
      means.push_back(at::zeros_like(weight));
      squares.push_back(at::zeros_like(weight));
      weight.set_requires_grad(Problem::task != Task::infer);
    }
  }

  [[nodiscard]] at::Tensor forward(at::Tensor h) const {
    for (std::size_t i = 0; i < weights.size(); i += 2) {
      if (i > 0) h = Problem::task == Task::classify ? h.relu_() : h.tanh_();
      h = at::linear(h, weights[i], weights[i + 1]);
    }
    return h;
  }

  double iterate(std::size_t i) {
    i %= Problem::batches;
    if constexpr (Problem::task == Task::infer) {
      const c10::InferenceMode inference;
      const float first = *forward(fed_back).template data_ptr<float>();
      fed_back = x[i].add(first);
      return static_cast<double>(first);
    } else {
      const at::Tensor loss = Problem::task == Task::classify ? at::cross_entropy_loss(forward(x[i]), y[i])
                                                              : at::mse_loss(forward(x[i]), y[i]);
      Tensors gradients = torch::autograd::grad({loss}, weights);
      for (at::Tensor& gradient : gradients) gradient = gradient.contiguous();
      const c10::NoGradGuard no_grad;
      if constexpr (Problem::task == Task::regress_by_sgd) {
        at::_fused_sgd_(weights, gradients, {}, 0, 0, Problem::rate, 0, false, false, false);
      } else {
        ++*step.data_ptr<float>();
        at::_fused_adam_(weights, gradients, means, squares, {}, Tensors(weights.size(), step), Problem::rate, 0.9,
                         0.999, 0, 1e-8, false, false);
      }
      return loss.item<double>();
    }
  }
};

const bool entered = bench::enter_all<Torch>(bench::MlpWorkloads{}, "libtorch");

}  // namespace
