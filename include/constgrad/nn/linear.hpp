// Neurons, and layers of them.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/nn/activations.hpp"
#include "constgrad/nn/module.hpp"
#include "constgrad/nn/weight_matrix.hpp"
#include "constgrad/ops/arithmetic.hpp"
#include "constgrad/ops/matmul.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// activation(weight . x + bias): [..., Inputs] -> [...].
template <std::size_t Inputs, AnyModule Activation = Identity, Real T = float>
struct Neuron : Module<Neuron<Inputs, Activation, T>> {
  BOOST_HANA_DEFINE_STRUCT(Neuron, (Parameter<T, Inputs>, weight), (Parameter<T>, bias));
  static constexpr std::size_t input_width = Inputs;
  using Nonlinearity = Activation;

  template <class X>
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const X& x) const {
    if constexpr (detail::width_of<X> == Inputs) {
      return Activation{}.forward(constgrad::matmul(x, weight) + bias);
    } else {
      return reject<detail::WidthMistake<Inputs, X>, X>();
    }
  }
  constexpr void reset_parameters(auto& initializer) {
    initializer.weight(weight);
    initializer.bias(bias, Inputs);
  }
};

/// `Outputs` neurons on the same inputs: [..., Inputs] -> [..., Outputs]. `weight` is [Outputs, Inputs].
template <std::size_t Inputs, std::size_t Outputs, AnyModule Activation = ReLU, Real T = float>
struct Layer : Module<Layer<Inputs, Outputs, Activation, T>> {
  BOOST_HANA_DEFINE_STRUCT(Layer, (WeightMatrix<T, Outputs, Inputs>, weight), (Parameter<T, Outputs>, bias));
  static constexpr std::size_t input_width = Inputs;
  static constexpr std::string_view name = std::is_same_v<Activation, Identity> ? "Linear" : "Layer";
  using Nonlinearity = Activation;

  template <class X>
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const X& x) const {
    if constexpr (detail::width_of<X> == Inputs) {
      return Activation{}.forward(constgrad::linear(x, weight, bias));
    } else {
      return reject<detail::WidthMistake<Inputs, X>, X>();
    }
  }
  constexpr void reset_parameters(auto& initializer) {
    initializer.weight(weight);
    initializer.bias(bias, Inputs);
  }
};

/// A layer without an activation: PyTorch's `nn.Linear`.
template <std::size_t Inputs, std::size_t Outputs, Real T = float>
using Linear = Layer<Inputs, Outputs, Identity, T>;

/// The same with `bias=False`.
template <std::size_t Inputs, std::size_t Outputs, Real T = float>
struct LinearNoBias : Module<LinearNoBias<Inputs, Outputs, T>> {
  BOOST_HANA_DEFINE_STRUCT(LinearNoBias, (WeightMatrix<T, Outputs, Inputs>, weight));
  static constexpr std::size_t input_width = Inputs;

  [[nodiscard]] constexpr auto forward(const auto& x) const { return constgrad::linear(x, weight); }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
