// The maths of one recurrent step: the next state, from the state and the input's and h's shares of the gates.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/ops/activations.hpp"
#include "constgrad/ops/arithmetic.hpp"
#include "constgrad/ops/matmul.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/slice.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

// A sigmoid is (1 + tanh(x / 2)) / 2, and tanh is the faster kernel. The cells keep tanh(x / 2) for their gates.
namespace cell {

constexpr auto opening(const auto& gate) { return (gate * 0.5) + 0.5; }

struct RNN {
  static constexpr std::string_view name = "RNN";
  static constexpr std::size_t gates = 1;
  static constexpr std::size_t parts = 1;
  static constexpr auto next(const auto& /*h*/, const auto& from_input, const auto& from_h) {
    return constgrad::tanh(constgrad::apply<op::Flush>(from_input + from_h));
  }
};

/// Gates r, z, n.
struct GRU {
  static constexpr std::string_view name = "GRU";
  static constexpr std::size_t gates = 3;
  static constexpr std::size_t parts = 1;
  template <class H>
  static constexpr auto next(const H& h, const auto& from_input, const auto& from_h) {
    constexpr std::size_t both = 2 * detail::width_of<H>;
    const auto gate =
        constgrad::tanh((constgrad::slice<-1, 0, both>(from_input) + constgrad::slice<-1, 0, both>(from_h)) * 0.5);
    const auto n = constgrad::tanh(constgrad::part<2, 3>(from_input) +
                                   (cell::opening(constgrad::part<0, 2>(gate)) * constgrad::part<2, 3>(from_h)));
    return constgrad::apply<op::Flush>(n + (cell::opening(constgrad::part<1, 2>(gate)) * (h - n)));
  }
};

/// Gates i, f, g, o.
struct LSTM {
  static constexpr std::string_view name = "LSTM";
  static constexpr std::size_t gates = 4;
  static constexpr std::size_t parts = 2;
  template <class State>
  static constexpr auto next(const State& state, const auto& from_input, const auto& from_h) {
    constexpr std::size_t hidden = detail::width_of<State> / 2;
    Tensor<detail::WithoutProbe<typename State::value_type>, 4 * hidden> scales;
    for (std::size_t i = 0; i < scales.size(); ++i) scales[i] = i / hidden == 2 ? 1 : 0.5F;
    const auto gate = constgrad::tanh((from_input + from_h) * scales);
    const auto c = constgrad::named(
        constgrad::apply<op::Flush>((cell::opening(constgrad::part<1, 4>(gate)) * constgrad::part<1, 2>(state)) +
                                    (cell::opening(constgrad::part<0, 4>(gate)) * constgrad::part<2, 4>(gate))));
    return constgrad::concat<-1>(cell::opening(constgrad::part<3, 4>(gate)) * constgrad::tanh(c), c);
  }
};

}  // namespace cell
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
