// Stochastic gradient descent.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/optim/optimizer.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

template <Real T>
struct SGDOptions {
  T learning_rate = static_cast<T>(1e-3);
  T momentum = 0;
  T weight_decay = 0;       // Added to the gradient, times the weight.
  T max_gradient_norm = 0;  // If positive, a longer gradient is scaled down to this length.
};

namespace detail {

template <class T>
struct SGDRule {
  using Options = SGDOptions<T>;
  static constexpr std::string_view name = "SGD";
  static constexpr std::size_t moments = 1;

  /// Calls `visit(name, number)` for what a checkpoint holds besides the moments.
  static constexpr void for_each_number(auto& /*rule*/, auto& options, auto visit) {
    visit("learning_rate", options.learning_rate);
    visit("momentum", options.momentum);
    visit("weight_decay", options.weight_decay);
    visit("max_gradient_norm", options.max_gradient_norm);
  }

  struct Plain {
    T rate;
    CONSTGRAD_INLINE constexpr auto operator()(auto weight, auto gradient, auto* /*moments*/) const {
      return fma(gradient, -rate, weight);
    }
  };

  /// The velocity starts at zero, so the first step makes it the first gradient.
  struct WithMomentum {
    Options options;
    T scale;
    CONSTGRAD_INLINE constexpr auto operator()(auto weight, auto gradient, auto* velocity) const {
      *velocity = fma(gradient, scale, fma(*velocity, options.momentum, weight * options.weight_decay));
      return fma(*velocity, -options.learning_rate, weight);
    }
  };

  CONSTGRAD_INLINE constexpr void advance(const Options& /*options*/) {}

  CONSTGRAD_INLINE constexpr void step(const Options& options, T scale, auto update_all) const {
    if (options.momentum == 0 && options.weight_decay == 0) {
      update_all(kernels::Constant<0>{}, Plain{options.learning_rate * scale});
    } else {
      update_all(kernels::Constant<1>{}, WithMomentum{options, scale});
    }
  }
};

}  // namespace detail

/// `SGD optimizer{net, {.learning_rate = 0.05f, .momentum = 0.9f}};`
template <Model M>
struct SGD : Optimizer<M, detail::SGDRule<detail::NumberOrFloat<M>>> {
  using SGD::Optimizer::Optimizer;
};
template <Model M>
SGD(const M&, SGDOptions<detail::NumberOrFloat<M>> = {}) -> SGD<M>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
