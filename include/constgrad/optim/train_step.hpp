// Forward, backward and the update in one call.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/autograd/gradient.hpp"
#include "constgrad/autograd/workspace.hpp"
#include "constgrad/core/compiler.hpp"
#include "constgrad/nn/queries.hpp"
#include "constgrad/optim/flat_layout.hpp"
#include "constgrad/optim/optimizer.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// A step keeps its gradient in the workspace, after the intermediate results.
template <class Trace, class M>
struct StepMemory {
  using Scratch = WorkspaceFor<Trace, GradientsOf<false, 0>>;
  using T = typename Scratch::value_type;
  static constexpr std::size_t gradient_start =
      round_up(Scratch::size, flat_layout<M>.alignment / alignof(NumberOrFloat<M>));
  using type = Workspace<T, gradient_start + flat_layout<M>.size>;
};

/// The gradient of a tensor or a number goes to the caller's memory.
template <class Trace, class X>
  requires(!Model<X>)
struct StepMemory<Trace, X> {
  using type = WorkspaceFor<Trace, GradientsOf<false, 0>>;
};

template <class Trace, class T, class M, class O, class... X>
CONSTGRAD_INLINE constexpr T run_step(T* workspace, M& model, O& optimizer, const X&... x) {
  T loss{};
  auto frame = detail::frame_for(workspace, std::array{&loss}, model, x...);
  frame.send_gradients_to(flat_addresses<M>(workspace + StepMemory<Trace, M>::gradient_start));
  const T seed = 1;
  Program<Trace, GradientsOf<false, 0>>::run(frame, &seed);
  return optimizer.step_at(model, frame.gradients.data(), loss) ? loss : simd::not_a_number<T>();
}

template <class Trace, class M, class O>
constexpr auto checked_optimizer() {
  if constexpr (Valid<Trace>) {
    return std::conditional_t<belongs_to<O, M>, Trace, Invalid>{};
  } else {
    return Invalid{};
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
/// nothing changes and it returns NaN.
template <Function Loss, Model M, AnyOptimizer O, Argument... X>
CONSTGRAD_FLATTEN constexpr auto train_step(Loss /*loss*/, M& model, O& optimizer, const X&... arguments) {
  using Trace = decltype(detail::checked_optimizer<detail::LossOf<Loss, M, X...>, M, O>());
  if constexpr (!detail::Valid<Trace>) {
    return 0.0F;
  } else if constexpr (!detail::fits_stack<TrainingWorkspace<Loss, M, X...>>) {
    return 0.0F;
  } else {
    TrainingWorkspace<Loss, M, X...> workspace;
    return detail::run_step<Trace>(workspace.data(), model, optimizer, arguments...);
  }
}

/// The same, with intermediate results and the gradient in the caller's workspace.
template <AnyWorkspace W, Function Loss, Model M, AnyOptimizer O, Argument... X>
CONSTGRAD_FLATTEN constexpr auto train_step(W& workspace, Loss /*loss*/, M& model, O& optimizer,
                                            const X&... arguments) {
  using Trace = decltype(detail::checked_optimizer<detail::LossOf<Loss, M, X...>, M, O>());
  if constexpr (!detail::Valid<Trace>) {
    return 0.0F;
  } else if constexpr (!detail::has_room<W, typename Trace::Number, TrainingWorkspace<Loss, M, X...>::size>) {
    return 0.0F;
  } else {
    return detail::run_step<Trace>(workspace.data(), model, optimizer, arguments...);
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
