// Prediction for any number of rows.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "constgrad/graph/row_counts.hpp"
#include "constgrad/int8/quantized.hpp"
#include "constgrad/nn/queries.hpp"
#include "constgrad/run/team.hpp"
#include "constgrad/train/dataset.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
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

template <std::size_t Count, class M, class R>
using PredictionTrace = QueryTrace<M, typename R::template Batch<Count>>;
template <std::size_t Count, class M, class R>
using PredictionRoom = WorkspaceFor<PredictionTrace<Count, M, R>>;

/// Whether a row's output is known to depend on other rows of its batch. An operation without an axis rule is trusted.
template <class Trace>
constexpr bool joins_rows() {
  constexpr const auto& map = WithRows<Trace, RowSource::all_arguments>::map;
  return map.splits ? map.reduces : detail::states_axes(TreeOf<Trace::graph.steps[map.mixing_step].kernel>{});
}

/// Whether a model computes with the size of its batch. One row may take other steps to the same result, so if it
/// differs, a third size decides.
template <std::size_t Count, class M, class R>
constexpr bool counts_rows() {
  constexpr std::uint64_t own = graph_signature<PredictionTrace<Count, M, R>>;
  if constexpr (own != graph_signature<PredictionTrace<1, M, R>>)
    return own != graph_signature<PredictionTrace<Count == 2 ? 3 : 2, M, R>>;
  return false;
}

/// Calls `body(memory)` with an object on the stack if it is small, and otherwise on the heap. So `predict` runs on a
/// thread with a small stack.
template <class Memory>
void with_memory(auto body) {
  if constexpr (sizeof(Memory) <= std::min<std::size_t>(max_stack_bytes, 32 << 10)) {
    Memory memory;
    body(memory);
  } else {
    body(*std::make_unique<Memory>());
  }
}

/// Runs the model on `Count` rows at a time, from `first` on, while a whole group is left.
template <std::size_t Count, class M, class R, class T>
CONSTGRAD_OUTLINE void run_groups(T* workspace, const M& model, R inputs, std::size_t first, std::size_t end,
                                  T* outputs) {
  using Trace = PredictionTrace<Count, M, R>;
  detail::require<Trace::Shape::size == Count * outputs_per_row<M, R>,
                  mistake::RowForRow<typename Trace::Shape::template as<given>>>();
  if constexpr (Count > 1 && Trace::Shape::size == Count * outputs_per_row<M, R>)
    detail::require<!detail::joins_rows<Trace>() && !detail::counts_rows<Count, M, R>(),
                    mistake::JoinedRows<in_module<M>>>();

  for (; first + Count <= end; first += Count) {
    detail::run_forward<Trace>(workspace, std::array{outputs + (first * outputs_per_row<M, R>)},
                               static_cast<const typename M::ModuleType&>(model), inputs.template at<Count>(first));
  }
}

/// The same in `lent`, the caller's workspace, or in its own if that is null. Returns where it stopped.
template <std::size_t Count, class M, class R, class T>
std::size_t predict_groups(const M& model, const R& inputs, std::size_t first, std::size_t end, T* outputs, T* lent) {
  if (first + Count > end) return first;
  const auto run = [&](T* workspace) { detail::run_groups<Count>(workspace, model, inputs, first, end, outputs); };
  if (lent != nullptr) {
    run(lent);
  } else {
    detail::with_memory<PredictionRoom<Count, M, R>>([&](auto& own) { run(own.data()); });
  }
  return end - ((end - first) % Count);
}

/// The rows of a group after the whole batches. A single vector uses each weight once, so loading the weights would
/// take most of its time. Small models, and rows that are sequences, do not repay compiling another size.
template <std::size_t Batch, class M, class R>
constexpr std::size_t rows_after_batches() {
  constexpr std::size_t few = 8;
  using Row = typename R::template Batch<1>;
  if constexpr (Batch > 2 * few && Row::rank <= 2 && Real<typename R::value_type> && multiply_adds<M, Row> >= 4096)
    return PredictionRoom<few, M, R>::size <= PredictionRoom<Batch, M, R>::size ? few : Batch;
  return Batch;
}

template <std::size_t Batch, class M, class R, class T>
void predict_range(const M& model, const R& inputs, std::size_t first, std::size_t end, T* outputs, T* lent) {
  constexpr std::size_t group = detail::rows_after_batches<Batch, M, R>();
  std::size_t done = detail::predict_groups<Batch>(model, inputs, first, end, outputs, lent);
  done = detail::predict_groups<group>(model, inputs, done, end, outputs, lent);
  if (done > first && 4 * (end - done) > group) {
    // One more group that overlaps the last is cheaper than many single rows.
    detail::predict_groups<group>(model, inputs, end - group, end, outputs, lent);
  } else {
    detail::predict_groups<1>(model, inputs, done, end, outputs, lent);
  }
}

template <std::size_t Batch, class Net, class R>
void predict_range(const Quantized<Net>& net, const R& inputs, std::size_t first, std::size_t end, float* outputs,
                   float* /*lent*/) {
  constexpr std::size_t each = R::row_size / Quantized<Net>::inputs;
  const std::span<const float> numbers = inputs;
  detail::with_memory<typename Quantized<Net>::Scratch>([&](auto& scratch) {
    for (std::size_t i = first * each; i < end * each; ++i)
      net.run(scratch, outputs + (i * Quantized<Net>::outputs),
              constgrad::view<Quantized<Net>::inputs>(&numbers[i * Quantized<Net>::inputs]));
  });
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

template <std::size_t Batch, class M, class R, class T>
void predict_all([[maybe_unused]] const AnyTeam auto& team, [[maybe_unused]] const M& model, [[maybe_unused]] R inputs,
                 [[maybe_unused]] std::span<T> outputs, [[maybe_unused]] T* lent) {
  using Row = typename R::template Batch<1>;
  if constexpr (Valid<QueryTrace<ModuleOf<M>, Row>>) {
    detail::check_output_count<M>(inputs, outputs.size());

    // Outputs written in place would overwrite rows that are still to be read.
    std::vector<T> copy;
    if constexpr (std::is_same_v<typename R::value_type, T>) {
      const std::span<const T> numbers = inputs;
      if (detail::overlap<T>(numbers.data(), numbers.size(), outputs.data(), outputs.size())) {
        copy.assign(numbers.begin(), numbers.end());
        inputs = R(copy);
      }
    }

    const std::size_t batches = kernels::divide_up(inputs.size(), Batch);
    const std::size_t threads = detail::threads_for(team, batches, inputs.size() * multiply_adds<ModuleOf<M>, Row>);
    const auto start = [&](std::size_t thread) { return std::min(inputs.size(), batches * thread / threads * Batch); };
    team.run(threads, [&](std::size_t thread) {
      detail::predict_range<Batch>(model, inputs, start(thread), start(thread + 1), outputs.data(), lent);
    });
  }
}

}  // namespace detail

/// A module, or a `Quantized` one.
template <class M>
concept Predicts = AnyModule<detail::ModuleOf<M>>;

/// Writes the model's output for each row, row after row. It allocates a workspace above 32 KiB, and a copy of inputs
/// that the outputs overlap. A team shares the rows among the threads of this process.
template <std::size_t Batch = 64, Predicts M, AnyRows R>
  requires(Batch > 0)
void predict(const AnyTeam auto& team, const M& model, const R& inputs, std::span<detail::Prediction<M>> outputs) {
  detail::predict_all<Batch, M, R, detail::Prediction<M>>(team, model, inputs, outputs, nullptr);
}

/// The same in the caller's workspace: an `InferenceWorkspace` for `Batch` rows.
template <std::size_t Batch = 64, AnyWorkspace W, AnyModule M, AnyRows R>
  requires(Batch > 0)
void predict([[maybe_unused]] W& workspace, [[maybe_unused]] const M& model, [[maybe_unused]] const R& inputs,
             [[maybe_unused]] std::span<detail::Prediction<M>> outputs) {
  constexpr std::size_t size =
      std::max(detail::PredictionRoom<Batch, M, R>::size, detail::PredictionRoom<1, M, R>::size);
  if constexpr (detail::has_room<W, detail::Prediction<M>, size>)
    detail::predict_all<Batch>(Alone{}, model, inputs, outputs, workspace.data());
}

template <std::size_t Batch = 64, Predicts M, AnyRows R>
std::vector<detail::Prediction<M>> predict(const AnyTeam auto& team, const M& model, const R& inputs) {
  std::vector<detail::Prediction<M>> outputs(inputs.size() * detail::outputs_per_row<M, R>);
  constgrad::predict<Batch>(team, model, inputs, outputs);
  return outputs;
}

template <std::size_t Batch = 64, Predicts M, AnyRows R>
void predict(const M& model, const R& inputs, std::span<detail::Prediction<M>> outputs) {
  constgrad::predict<Batch>(Alone{}, model, inputs, outputs);
}

template <std::size_t Batch = 64, Predicts M, AnyRows R>
std::vector<detail::Prediction<M>> predict(const M& model, const R& inputs) {
  return constgrad::predict<Batch>(Alone{}, model, inputs);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
