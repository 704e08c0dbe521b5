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
#include "constgrad/graph/arena.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/optim/flat_layout.hpp"
#include "constgrad/optim/gradient_checks.hpp"
#include "constgrad/reflect/traversal.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

struct OptimizerState;

/// State or a weight that decays would end in denormals, which many processors handle a hundred times slower. So every
/// few steps, what is below 2^30 times the least normal number becomes zero. Doing it on each step is slower.
inline constexpr unsigned steps_between_flushes = 16;

template <std::size_t Count, class T>
CONSTGRAD_OUTLINE constexpr void flush(T* numbers) {
  kernels::for_each_pack<T, Count>([&](auto lanes, std::size_t i) {
    const auto x = lanes.load(numbers + i);
    lanes.store(numbers + i, select(magnitude(x) < std::numeric_limits<T>::min() * (1 << 30), 0, x));
  });
}

/// Updates `Count` weights, whose moments are `stride` apart.
template <std::size_t Moments>
struct UpdateWeights {
  bool flushes;

  template <std::size_t Count, class Update, class T>
  CONSTGRAD_INLINE constexpr void operator()(kernels::Constant<Count> /*count*/, Update update, T* weights,
                                             const T* gradient, T* state, std::size_t stride) const {
    kernels::for_each_pack<T, Count>([&]<class Lanes>(Lanes lanes, std::size_t i) {
      typename Lanes::Pack moments[Moments + 1];
      kernels::repeat<Moments>([&](std::size_t m) { moments[m] = lanes.load(state + (m * stride) + i); });
      lanes.store(weights + i, update(lanes.load(weights + i), lanes.load(gradient + i), moments));
      kernels::repeat<Moments>([&](std::size_t m) { lanes.store(state + (m * stride) + i, moments[m]); });
    });
    // Every rule with weight decay has moments.
    if (Moments == 0 || !flushes) return;
    flush<Count>(weights);
    kernels::repeat<Moments>([&](std::size_t m) { flush<Count>(state + (m * stride)); });
  }
};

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

  /// For the library, whose steps all come here: from the address of each tensor's gradient, if they and `loss` are
  /// finite. `Crew` is as `OneWorker`.
  template <class Crew = detail::OneWorker>
  CONSTGRAD_INLINE constexpr bool step_at(M& model, const value_type* const* gradients, value_type loss,
                                          const Crew& crew = {}) {
    const bool finite = crew.sum([&](auto part) CONSTGRAD_LAMBDA {
      return detail::all_finite<M>(gradients, part, loss) ? value_type{0} : value_type{1};
    }) == 0;
    crew.once([&]() CONSTGRAD_LAMBDA {
      ++(finite ? steps_ : skipped_steps_);
      if (finite) rule_.advance(options);
    });
    if (!finite) return false;

    // The factor of PyTorch's `clip_grad_norm_`.
    value_type scale = 1;
    if (options.max_gradient_norm > 0) {
      const value_type ratio =
          options.max_gradient_norm / (detail::norm_of<M>(gradients, crew) + static_cast<value_type>(1e-6));
      if (ratio < 1) scale = ratio;
    }
    crew.each([&](auto part) CONSTGRAD_LAMBDA { update(model, gradients, scale, part); });
    return true;
  }

 private:
  friend struct detail::OptimizerState;

  /// Applies `scale` times the gradient to a `Whole` model or to a `Share` of it. Shares may be updated at once.
  template <class Part>
  CONSTGRAD_INLINE constexpr void update(M& model, const value_type* const* gradients, value_type scale, Part part) {
    const auto weights = detail::addresses(model);
    rule_.step(options, scale, [&]<std::size_t Moments>(kernels::Constant<Moments>, auto rule) CONSTGRAD_LAMBDA {
      detail::for_each_trainable<M>([&](auto size, std::size_t tensor, std::size_t offset) CONSTGRAD_LAMBDA {
        part.for_each_piece(size, offset,
                            [&]<std::size_t Count>(kernels::Constant<Count> count, std::size_t i) CONSTGRAD_LAMBDA {
                              kernels::run_kernel<(Count > 64 || detail::has_many_tensors<M>)>(
                                  detail::UpdateWeights<Moments>{steps_ % detail::steps_between_flushes == 0}, count,
                                  rule, weights[tensor] + i, gradients[tensor] + i,
                                  moments_ + (Rule::moments * offset) + i, detail::FlatSize<value_type>::padded(size));
                            });
      });
    });
  }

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

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
