// Prediction for any number of rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "constgrad/int8/quantized.hpp"
#include "constgrad/nn/queries.hpp"
#include "constgrad/train/dataset.hpp"
#include "constgrad/train/team.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {
namespace detail {

/// The module that says what a model takes and gives.
template <class M>
struct Described {
  using type = M;
};
template <class Net>
struct Described<Quantized<Net>> {
  using type = Net;
};
template <class M>
using ModuleOf = typename Described<M>::type;

template <class M, class R>
inline constexpr std::size_t outputs_per_row = OutputShape<ModuleOf<M>, typename R::template Batch<1>>::size;

/// Runs the model on `Count` rows at a time from `first` on, as far as whole groups go. Returns where it stopped.
template <std::size_t Count, class M, class R, class T>
std::size_t predict_groups(const M& model, const R& inputs, std::size_t first, std::size_t end, T* outputs) {
  using Batch = typename R::template Batch<Count>;
  using Trace = Asked<M, Batch>;
  using Workspace = InferenceWorkspace<M, Batch>;
  require<Trace::Shape::size == Count * outputs_per_row<M, R>,
          mistake::RowForRow<typename Trace::Shape::template as<given>>>();
  const auto run = [&](Workspace& workspace) {
    for (; first + Count <= end; first += Count) {
      using Result = typename Trace::Shape::template of<TensorView, T>;
      evaluate(workspace, Result(outputs + (first * outputs_per_row<M, R>)), forward,
               static_cast<const typename M::ModuleType&>(model), inputs.template at<Count>(first));
    }
  };
  if constexpr (sizeof(Workspace) <= max_stack_bytes) {
    Workspace workspace;
    run(workspace);
  } else if (first + Count <= end) {
    run(*std::make_unique<Workspace>());
  }
  return first;
}

template <std::size_t Batch, class M, class R, class T>
void predict_range(const M& model, const R& inputs, std::size_t first, std::size_t end, T* outputs) {
  const std::size_t done = predict_groups<Batch>(model, inputs, first, end, outputs);
  if (done > first && 4 * (end - done) > Batch) {
    // One more batch that overlaps the last is cheaper than many single rows.
    predict_groups<Batch>(model, inputs, end - Batch, end, outputs);
  } else {
    predict_groups<1>(model, inputs, done, end, outputs);
  }
}

template <std::size_t Batch, class Net, class R>
void predict_range(const Quantized<Net>& net, const R& inputs, std::size_t first, std::size_t end, float* outputs) {
  constexpr std::size_t each = R::row_size / Quantized<Net>::inputs;
  const std::span<const float> numbers = inputs;
  for (std::size_t i = first * each; i < end * each; ++i)
    std::ranges::copy(net(view<Quantized<Net>::inputs>(&numbers[i * Quantized<Net>::inputs])),
                      outputs + (i * Quantized<Net>::outputs));
}

template <class M>
using Prediction = NumberOrFloat<ModuleOf<M>>;

template <class M, class R>
void check_output_count(const R& inputs, std::size_t count) {
  if (count != inputs.size() * outputs_per_row<M, R>) {
    throw std::invalid_argument("constgrad: " + std::to_string(inputs.size()) + " rows give " +
                                std::to_string(inputs.size() * outputs_per_row<M, R>) +
                                " outputs, and there is room for " + std::to_string(count));
  }
}

}  // namespace detail

/// A module, or a `Quantized` one.
template <class M>
concept Predicts = AnyModule<detail::ModuleOf<M>>;

/// Writes the model's output for each row, row after row. Only a workspace too large for the stack is allocated.
/// A team shares the rows among the threads of this process.
template <std::size_t Batch = 64, Predicts M, AnyRows R>
  requires(Batch > 0)
void predict([[maybe_unused]] const AnyTeam auto& team, [[maybe_unused]] const M& model,
             [[maybe_unused]] const R& inputs, [[maybe_unused]] std::span<detail::Prediction<M>> outputs) {
  using Row = typename R::template Batch<1>;
  if constexpr (detail::Valid<detail::Asked<detail::ModuleOf<M>, Row>>) {
    detail::check_output_count<M>(inputs, outputs.size());
    const std::size_t batches = kernels::divide_up(inputs.size(), Batch);
    const std::size_t threads =
        detail::threads_for(team, batches, inputs.size() * multiply_adds<detail::ModuleOf<M>, Row>);
    const auto start = [&](std::size_t thread) { return std::min(inputs.size(), batches * thread / threads * Batch); };
    team.run(threads, [&](std::size_t thread) {
      detail::predict_range<Batch>(model, inputs, start(thread), start(thread + 1), outputs.data());
    });
  }
}

template <std::size_t Batch = 64, Predicts M, AnyRows R>
std::vector<detail::Prediction<M>> predict(const AnyTeam auto& team, const M& model, const R& inputs) {
  std::vector<detail::Prediction<M>> outputs(inputs.size() * detail::outputs_per_row<M, R>);
  predict<Batch>(team, model, inputs, outputs);
  return outputs;
}

template <std::size_t Batch = 64, Predicts M, AnyRows R>
void predict(const M& model, const R& inputs, std::span<detail::Prediction<M>> outputs) {
  predict<Batch>(Alone{}, model, inputs, outputs);
}

template <std::size_t Batch = 64, Predicts M, AnyRows R>
std::vector<detail::Prediction<M>> predict(const M& model, const R& inputs) {
  return predict<Batch>(Alone{}, model, inputs);
}

}  // namespace constgrad::inline CONSTGRAD_TARGET
