// The multilayer perceptron.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/nn/activations.hpp"
#include "constgrad/nn/linear.hpp"
#include "constgrad/nn/sequential.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

template <class T, class Hidden, class Output, std::size_t Inputs, std::size_t Outputs, std::size_t... Rest,
          class... Done>
constexpr auto stack_layers(List<Done...> /*layers so far*/) {
  using Next = Linear<Inputs, Outputs, T>;
  if constexpr (sizeof...(Rest) > 0) {
    return detail::stack_layers<T, Hidden, Output, Outputs, Rest...>(List<Done..., Next, Hidden>{});
  } else if constexpr (std::is_same_v<Output, Identity>) {
    return std::type_identity<Sequential<Done..., Next>>{};
  } else {
    return std::type_identity<Sequential<Done..., Next, Output>>{};
  }
}

}  // namespace detail

/// Linear layers of the given widths, with `Hidden` between them and `Output` after the last.
template <Real T, AnyModule Hidden, AnyModule Output, std::size_t... Widths>
  requires(sizeof...(Widths) >= 2)
struct BasicMLP : decltype(detail::stack_layers<T, Hidden, Output, Widths...>(detail::List<>{}))::type {
  template <AnyModule NewHidden, AnyModule NewOutput = Identity>
  using with = BasicMLP<T, NewHidden, NewOutput, Widths...>;
  template <Real Number>
  using as = BasicMLP<Number, Hidden, Output, Widths...>;
};

/// `MLP<3, 4, 4, 1>`: ReLU between the layers, a linear output, float. Change that by `::with<Tanh>::as<double>`.
template <std::size_t... Widths>
using MLP = BasicMLP<float, ReLU, Identity, Widths...>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
