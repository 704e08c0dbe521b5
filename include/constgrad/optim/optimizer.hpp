// What all optimizers share: state for each trainable number, the guard against non-finite gradients, and clipping.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/mistakes.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/expr/arena.hpp"
#include "constgrad/expr/traversal.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/optim/flat_layout.hpp"
#include "constgrad/optim/gradient_checks.hpp"

namespace constgrad {
namespace detail {

struct OptimizerState;

/// State that decays would end in denormals, which many processors handle a hundred times slower. The threshold leaves
/// room for one more multiplication by a small factor.
template <simd::AnyPack Pack>
CONSTGRAD_INLINE constexpr Pack flushed(Pack x) {
  return select(magnitude(x) < std::numeric_limits<typename Pack::value_type>::min() * (1 << 20), 0, x);
}

template <std::size_t Count, std::size_t Moments, class Update, class T>
CONSTGRAD_INLINE constexpr void update_tensor(Update update, T* weights, const T* gradient, T* state) {
  kernels::for_each_pack<T, Count>([&]<class Lanes>(Lanes lanes, std::size_t i) {
    constexpr std::size_t stride = FlatSize<T>::padded(Count);
    typename Lanes::Pack moments[Moments + 1];
    kernels::repeat<Moments>([&](std::size_t m) { moments[m] = lanes.load(state + (m * stride) + i); });
    lanes.store(weights + i, update(lanes.load(weights + i), lanes.load(gradient + i), moments));
    kernels::repeat<Moments>([&](std::size_t m) { lanes.store(state + (m * stride) + i, flushed(moments[m])); });
  });
}

template <std::size_t Count, std::size_t Moments, class Update, class T>
CONSTGRAD_OUTLINE constexpr void update_large_tensor(Update update, T* weights, const T* gradient, T* state) {
  update_tensor<Count, Moments>(update, weights, gradient, state);
}

}  // namespace detail

/// The base of `SGD`, `Adam` and `AdamW`. `Rule` has the options and the arithmetic of a step.
template <Model M, class Rule>
class Optimizer {
 public:
  using ModelType = M;
  using value_type = detail::NumberOrFloat<M>;
  using Options = typename Rule::Options;

  /// May be changed between steps, as a schedule does.
  Options options;

  constexpr explicit Optimizer(Options chosen = {}) : options(chosen) {}
  constexpr explicit Optimizer(const M& /*model*/, Options chosen = {}) : options(chosen) {}

  /// Updates the model. If the gradient is not finite it changes nothing, and returns false.
  template <Model Other, Model Gradient>
  CONSTGRAD_FLATTEN constexpr bool step([[maybe_unused]] Other& model, [[maybe_unused]] const Gradient& gradient) {
    using Wrong = std::conditional_t<std::is_same_v<Other, M>, Gradient, Other>;
    if constexpr (!std::is_same_v<Wrong, M>) {
      return reject<mistake::OtherModel<expected_type<M>, given_type<Wrong>>>();
    } else {
      return step_at(model, detail::addresses(gradient).data(), 0);
    }
  }

  /// The steps taken, and those refused because a number was not finite.
  [[nodiscard]] constexpr std::uint64_t steps() const { return steps_; }
  [[nodiscard]] constexpr std::uint64_t skipped_steps() const { return skipped_steps_; }

  /// For `train_step`: a step from the address of each tensor's gradient, if they and `loss` are finite.
  CONSTGRAD_INLINE constexpr bool step_at(M& model, const value_type* const* gradients, value_type loss) {
    if (!detail::all_finite<M>(gradients, loss)) {
      ++skipped_steps_;
      return false;
    }
    ++steps_;
    const auto weights = detail::addresses(model);
    const value_type scale =
        options.max_gradient_norm > 0 ? detail::clip_scale<M>(gradients, options.max_gradient_norm) : 1;
    rule_.step(options, scale, [&]<std::size_t Moments>(kernels::Constant<Moments>, auto update) CONSTGRAD_LAMBDA {
      detail::for_each_trainable<M>(
          [&]<std::size_t Count>(kernels::Constant<Count>, std::size_t tensor, std::size_t offset) CONSTGRAD_LAMBDA {
            value_type* const state = moments_ + (Rule::moments * offset);
            if constexpr (Count <= 64 && !detail::has_many_tensors<M>) {
              detail::update_tensor<Count, Moments>(update, weights[tensor], gradients[tensor], state);
            } else {
              detail::update_large_tensor<Count, Moments>(update, weights[tensor], gradients[tensor], state);
            }
          });
    });
    return true;
  }

 private:
  friend struct detail::OptimizerState;
  static constexpr std::size_t state_size = Rule::moments * detail::flat_layout<M>.size;

  Rule rule_;
  std::uint64_t steps_ = 0;
  std::uint64_t skipped_steps_ = 0;
  // Each tensor's moments lie side by side.
  alignas(detail::flat_layout<M>.alignment) value_type moments_[state_size == 0 ? 1 : state_size]{};
};

template <class O>
concept AnyOptimizer = requires(O& optimizer) {
  optimizer.steps();
  typename O::ModelType;
};

namespace detail {

/// Reports an optimizer of another model.
template <class O, class M>
inline constexpr bool belongs_to =
    decltype(require<std::is_same_v<typename O::ModelType, M>,
                     mistake::OtherModel<expected_type<M>, given_type<typename O::ModelType>>>())::value;

}  // namespace detail

/// The whole optimizer: its moments, options and counters.
template <AnyOptimizer O>
inline constexpr std::size_t optimizer_state_bytes = sizeof(O);

}  // namespace constgrad
