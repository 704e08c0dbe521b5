// Forward, backward and the update in one call.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/gradient.hpp"
#include "constgrad/core/compiler.hpp"
#include "constgrad/graph/updates.hpp"
#include "constgrad/nn/queries.hpp"
#include "constgrad/optim/flat_layout.hpp"
#include "constgrad/optim/optimizer.hpp"
#include "constgrad/run/workspace.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// What follows a loss and its gradient, on any executor: the optimizer's step, and the updates of buffers.
template <class Trace, class M>
struct StepEnd {
  using T = typename Trace::Number;
  using Results = std::array<T*, Trace::own_results + commits_of<Trace, M>.count>;

  /// The new values of buffers wait in this many numbers.
  static constexpr std::size_t updates_size = commits_of<Trace, M>.starts[commits_of<Trace, M>.count];

  CONSTGRAD_INLINE static constexpr Results addresses(LossResults<Trace>& results, [[maybe_unused]] T* updates) {
    Results all = detail::result_addresses<T, std::tuple_size_v<Results>>(results);
    for_each_update([&](auto /*size*/, std::size_t n, std::size_t /*tensor*/, std::size_t start) {
      all[Trace::own_results + n] = updates + start;
    });
    return all;
  }

  /// Returns the loss, or NaN if the step is not taken.
  template <class O, class Crew = OneWorker>
  CONSTGRAD_INLINE static constexpr T take(M& model, O& optimizer, const T* const* gradients, T loss,
                                           [[maybe_unused]] const T* updates, const Crew& crew = {}) {
    T checked = loss;
    for (std::size_t i = 0; i != updates_size; ++i) checked = simd::is_finite(updates[i]) ? checked : updates[i];
    if (!optimizer.step_at(model, gradients, checked, crew)) return simd::not_a_number<T>();
    if constexpr (updates_size > 0) {
      crew.once([&] {
        const auto tensors = detail::addresses(model);
        for_each_update(
            [&]<std::size_t Size>(kernels::Constant<Size>, std::size_t /*n*/, std::size_t tensor, std::size_t start) {
              kernels::copy<T, kernels::Block{1, Size}>(tensors[tensor], updates + start);
            });
      });
    }
    return loss;
  }

 private:
  static constexpr const auto& commits = commits_of<Trace, M>;

  template <class Body>
  CONSTGRAD_INLINE static constexpr void for_each_update([[maybe_unused]] Body body) {
    [&]<std::size_t... N>(std::index_sequence<N...>) {
      (body(kernels::Constant<commits.starts[N + 1] - commits.starts[N]>{}, N,
            kernels::Constant<commits.inputs[N]>::value, kernels::Constant<commits.starts[N]>::value),
       ...);
    }(std::make_index_sequence<commits.count>{});
  }
};

/// A step's workspace: the intermediate results, the gradient unless tiles keep it among those, and the updates.
template <class Trace, class M>
struct StepMemory {
  using type = WorkspaceFor<Trace, GradientsOf<false, 0>>;
};

template <Valid Trace, Model M>
struct StepMemory<Trace, M> {
  using Executor = OnOneCore<Updating<Trace, M>, GradientsOf<false, 0>>;
  static constexpr std::size_t gradient_start =
      round_up(Executor::workspace_size, flat_layout<M>.alignment / alignof(NumberOrFloat<M>));
  static constexpr std::size_t updates_start = gradient_start + (Executor::is_tiled ? 0 : flat_layout<M>.size);
  static constexpr std::size_t own_size = updates_start + StepEnd<Trace, M>::updates_size;
  static constexpr std::size_t gradient_only = WorkspaceFor<Trace, GradientsOf<false, 0>>::size;
  using type = Workspace<typename Trace::Number, (own_size > gradient_only ? own_size : gradient_only)>;
};

template <class Trace, class T, class M, class O, class... X>
CONSTGRAD_INLINE constexpr auto run_step(T* workspace, M& model, O& optimizer, const X&... x) {
  using Memory = StepMemory<Trace, M>;
  using End = StepEnd<Trace, M>;
  auto results = detail::unset_loss<Trace>();
  T* const updates = workspace + Memory::updates_start;
  auto frame = detail::frame_for(workspace, End::addresses(results, updates), model, x...);
  const T seed = 1;
  frame.seed = &seed;
  if constexpr (Memory::Executor::is_tiled) {
    frame.send_gradients_to(Memory::Executor::template run_for_gradients<tensor_count<M>>(frame));
  } else {
    frame.send_gradients_to(flat_addresses<M>(workspace + Memory::gradient_start));
    Memory::Executor::run(frame);
  }
  detail::loss_in(results) = End::take(model, optimizer, frame.gradients.data(), detail::loss_in(results), updates);
  return results;
}

template <class Trace>
inline constexpr std::size_t further_result_bytes = sizeof(LossResults<Trace>) - sizeof(typename Trace::Number);

/// Adds the checks of a training step to those of a loss.
template <class Trace, class M, class O>
constexpr auto checked_step() {
  if constexpr (!Valid<Trace>) {
    return Trace{};
  } else if constexpr (commits_of<Trace, M>.is_nested) {
    return constgrad::reject<mistake::NestedUpdate<in_module<M>>>();
  } else if constexpr (commits_of<Trace, M>.replaces_twice) {
    return constgrad::reject<mistake::RepeatedUpdate<in_module<M>>>();
  } else {
    return std::conditional_t<belongs_to<O, M>, Trace, Invalid>{};
  }
}

}  // namespace detail

/// Enough for `train_step` with a loss of this type on these arguments, and for `value_and_grad` by the first of them,
/// which may also be a tensor.
template <class Loss, Argument M, class... X>
  requires((Argument<X> || AnyShape<X>) && ...)
using TrainingWorkspace =
    typename detail::StepMemory<detail::LossOf<Loss, M, typename detail::Input<M, X>::type...>, M>::type;

template <class Loss, Argument M, class... X>
inline constexpr std::size_t training_workspace_bytes = sizeof(TrainingWorkspace<Loss, M, X...>);

/// One step on `loss(model, arguments...)`. Returns the loss before the step. If that or the gradient is not finite,
/// nothing changes and the loss is NaN. A loss may return a tuple of itself and further results; then so does this.
template <Function Loss, Model M, AnyOptimizer O, Argument... X>
CONSTGRAD_FLATTEN constexpr auto train_step(Loss /*loss*/, M& model, O& optimizer, const X&... arguments) {
  using Trace = decltype(detail::checked_step<detail::LossOf<Loss, M, X...>, M, O>());
  if constexpr (!detail::Valid<Trace>) {
    return detail::LossResults<Trace>{};
  } else if constexpr (!detail::fits_stack<TrainingWorkspace<Loss, M, X...>, detail::further_result_bytes<Trace>>) {
    return detail::LossResults<Trace>{};
  } else {
    TrainingWorkspace<Loss, M, X...> workspace;
    return detail::run_step<Trace>(workspace.data(), model, optimizer, arguments...);
  }
}

/// The same, with intermediate results and the gradient in the caller's workspace.
template <AnyWorkspace W, Function Loss, Model M, AnyOptimizer O, Argument... X>
CONSTGRAD_FLATTEN constexpr auto train_step(W& workspace, Loss /*loss*/, M& model, O& optimizer,
                                            const X&... arguments) {
  using Trace = decltype(detail::checked_step<detail::LossOf<Loss, M, X...>, M, O>());
  if constexpr (!detail::Valid<Trace>) {
    return detail::LossResults<Trace>{};
  } else if constexpr (!detail::has_room<W, typename Trace::Number, TrainingWorkspace<Loss, M, X...>::size> ||
                       !detail::result_fits_stack<detail::further_result_bytes<Trace>>) {
    return detail::LossResults<Trace>{};
  } else {
    return detail::run_step<Trace>(workspace.data(), model, optimizer, arguments...);
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
