// Calibration: from a `float` network and sample inputs to a `Quantized` one.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "constgrad/int8/quantized.hpp"
#include "constgrad/kernels/reduce.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// The numbers seen so far, and zero.
struct SeenRange {
  float low = 0;
  float high = 0;

  void include(std::span<const float> numbers) {
    if (!kernels::all_finite(numbers.data(), numbers.size()))
      reject_input("constgrad: quantize met a sample, weight or activation that is not finite");
    for (const float number : numbers) {
      low = std::min(low, number);
      high = std::max(high, number);
    }
  }

  /// Spreads the range over 0 to `highest`.
  [[nodiscard]] IntegerScale over(float highest) const {
    const float scale = std::max((high / highest) - (low / highest), 1e-30F);
    return {scale, static_cast<std::int32_t>(std::lround(-low / scale))};
  }
};

/// `f(x...)`, a vector of floats, on the heap because a layer may be wider than the stack allows.
template <class F, class... X>
auto evaluated(F f, const X&... x) {
  auto y = std::make_unique<Tensor<float, TraceOf<F, X...>::Shape::size>>();
  constgrad::evaluate(*std::make_unique<WorkspaceFor<TraceOf<F, X...>>>(), *y, f, x...);
  return y;
}

template <class Net, std::size_t Position>
struct Calibration {
  using At = Stage<Net, Position>;
  SeenRange sums;
  SeenRange activations;
  std::conditional_t<At::is_last, SeenRange, Calibration<Net, At::next>> rest;

  void observe(const Net& net, const Data auto& x) {
    constexpr auto affine = [](const auto& dense, auto input) {
      return constgrad::linear(input, dense.weight, dense.bias);
    };
    const auto y = detail::evaluated(affine, net.template layer<Position>(), x);
    sums.include(*y);
    if constexpr (!At::is_last) {
      const auto activated = detail::evaluated(Forward{}, typename At::Activations{}, *y);
      activations.include(*activated);
      rest.observe(net, *activated);
    }
  }

  /// Returns the scale of the last stage's results.
  IntegerScale convert(const Net& net, IntegerScale input, IntegerStages<Net, Position>& stage) const {
    constexpr bool has_table = IntegerStages<Net, Position>::has_table;
    const IntegerScale result = At::is_last ? IntegerScale{sums.over(1 << 20).scale, 0} : activations.over(255);
    // Without a table the activation is at most a ReLU, which saturation at zero performs.
    const IntegerScale sum = has_table ? sums.over(65535) : result;
    stage.zero = sum.zero;
    for (std::size_t row = 0; row < At::outputs; ++row)
      convert_row(net.template layer<Position>(), row, input, sum, stage);
    for (std::size_t i = 0; i < stage.table.size(); ++i) {
      const Tensor<float, 1> x{sum.scale * (static_cast<float>(256 * i) - static_cast<float>(sum.zero))};
      const float steps = (typename At::Activations{}(x)[0] / result.scale) + static_cast<float>(result.zero);
      stage.table[i] = static_cast<std::uint16_t>(std::lround(256 * std::clamp(steps, 0.0F, 255.0F)));
    }
    if constexpr (At::is_last) {
      return result;
    } else {
      return rest.convert(net, result, stage.rest);
    }
  }

 private:
  /// Each row of weights has a scale of its own, large enough for its bias to fit too.
  static void convert_row(const auto& dense, std::size_t row, IntegerScale input, IntegerScale sum,
                          IntegerStages<Net, Position>& stage) {
    const double bias = static_cast<double>(dense.bias(row)) / static_cast<double>(input.scale);
    double scale = std::max(std::abs(bias) * 0x1p-29, 1e-300);
    for (std::size_t k = 0; k < At::inputs; ++k)
      scale = std::max(scale, std::abs(static_cast<double>(dense.weight(row, k))) / 127);
    stage.bias[row] = static_cast<std::int32_t>(std::lround(bias / scale));
    for (std::size_t k = 0; k < At::inputs; ++k) {
      const auto weight = static_cast<std::int8_t>(std::lround(static_cast<double>(dense.weight(row, k)) / scale));
      stage.weights[(row * At::inputs) + k] = weight;
      stage.bias[row] -= weight * input.zero;
    }
    const double factor =
        std::clamp(scale * static_cast<double>(input.scale) / static_cast<double>(sum.scale), 0x1p-33, 0x1p28);
    const int shift = 29 - std::ilogb(factor);
    stage.shifts[row] = static_cast<std::int8_t>(shift);
    stage.multipliers[row] = static_cast<std::int32_t>(std::lround(std::ldexp(factor, shift)));
  }
};

}  // namespace detail

/// `samples` are whole rows of typical inputs; a few hundred do. The range of each layer on them sets its scale.
template <Quantizable Net>
auto quantize([[maybe_unused]] const Net& net, [[maybe_unused]] std::span<const float> samples) {
  if constexpr (!decltype(detail::check_stages<Net>())::value) {
    return Invalid{};
  } else {
    constexpr std::size_t inputs = Quantized<Net>::inputs;
    if (detail::whole_rows(samples.size(), inputs) == 0) detail::reject_input("constgrad: quantize has no samples");
    Quantized<Net> result;
    if constexpr (detail::first_stage<Net> == 1) result.standardize = net.template layer<0>();
    detail::SeenRange range;
    detail::Calibration<Net, detail::first_stage<Net>> calibration;
    for (std::size_t i = 0; i < samples.size(); i += inputs) {
      const auto x = detail::evaluated(Forward{}, result.standardize, constgrad::view<inputs>(&samples[i]));
      range.include(*x);
      calibration.observe(net, *x);
    }
    result.input = range.over(255);
    result.output = calibration.convert(net, result.input, result.stages);
    return result;
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
