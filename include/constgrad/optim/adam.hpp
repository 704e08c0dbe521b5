// Adam and AdamW, with PyTorch's defaults and arithmetic.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/optim/optimizer.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

template <Real T, bool Decoupled = false>
struct AdamOptions {
  T learning_rate = static_cast<T>(1e-3);
  T beta1 = static_cast<T>(0.9);
  T beta2 = static_cast<T>(0.999);
  T epsilon = static_cast<T>(1e-8);
  T weight_decay = static_cast<T>(Decoupled ? 0.01 : 0);  // Adam adds it to the gradient; AdamW shrinks the weights.
  T max_gradient_norm = 0;  // If positive, a longer gradient is scaled down to this length.
};

template <Real T>
using AdamWOptions = AdamOptions<T, true>;

namespace detail {

template <class T, bool Decoupled>
struct AdamRule {
  using Options = AdamOptions<T, Decoupled>;
  static constexpr std::string_view name = Decoupled ? "AdamW" : "Adam";
  static constexpr std::size_t moments = 2;

  // 1 - beta^step: the same averages as the moments, of a gradient that is always 1.
  T corrections[2]{};

  /// Calls `visit(name, number)` for what a checkpoint holds besides the moments.
  static constexpr void for_each_number(auto& rule, auto& options, auto visit) {
    visit("correction1", rule.corrections[0]);
    visit("correction2", rule.corrections[1]);
    visit("learning_rate", options.learning_rate);
    visit("beta1", options.beta1);
    visit("beta2", options.beta2);
    visit("epsilon", options.epsilon);
    visit("weight_decay", options.weight_decay);
    visit("max_gradient_norm", options.max_gradient_norm);
  }

  struct Update {
    T scale, decay, beta1, beta2, rate, epsilon;

    CONSTGRAD_INLINE constexpr auto operator()(auto weight, auto gradient, auto* averages) const {
      if constexpr (Decoupled) {
        gradient = gradient * scale;
        weight = weight * decay;
      } else {
        gradient = fma(weight, decay, gradient * scale);
      }
      averages[0] = fma(averages[0], beta1, gradient * (1 - beta1));
      averages[1] = fma(averages[1], beta2, gradient * (1 - beta2) * gradient);
      return fma(averages[0] / (square_root(averages[1]) + epsilon), -rate, weight);
    }
  };

  CONSTGRAD_INLINE constexpr void advance(const Options& options) {
    corrections[0] = (corrections[0] * options.beta1) + (1 - options.beta1);
    corrections[1] = (corrections[1] * options.beta2) + (1 - options.beta2);
  }

  /// Both corrections are folded into the rate and epsilon, which saves a division for each weight.
  CONSTGRAD_INLINE constexpr void step(const Options& options, T scale, auto update_all) const {
    const T root = square_root(simd::Pack<T, 1>(corrections[1])).raw;
    const T decay = Decoupled ? 1 - (options.learning_rate * options.weight_decay) : options.weight_decay;
    update_all(kernels::Constant<2>{}, Update{scale, decay, options.beta1, options.beta2,
                                              options.learning_rate * root / corrections[0], options.epsilon * root});
  }
};

}  // namespace detail

/// `Adam optimizer{net, {.learning_rate = 1e-3f}};`
template <Model M>
struct Adam : Optimizer<M, detail::AdamRule<detail::NumberOrFloat<M>, false>> {
  using Adam::Optimizer::Optimizer;
};
template <Model M>
Adam(const M&, AdamOptions<detail::NumberOrFloat<M>> = {}) -> Adam<M>;

template <Model M>
struct AdamW : Optimizer<M, detail::AdamRule<detail::NumberOrFloat<M>, true>> {
  using AdamW::Optimizer::Optimizer;
};
template <Model M>
AdamW(const M&, AdamWOptions<detail::NumberOrFloat<M>> = {}) -> AdamW<M>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
