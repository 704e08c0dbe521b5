// A dense network with 8-bit weights and activations.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "constgrad/int8/stages.hpp"
#include "constgrad/kernels/integer.hpp"
#include "constgrad/nn/embedded.hpp"
#include "constgrad/ops/arithmetic.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/reduction.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// How integers stand for real numbers: real = scale * (integer - zero).
struct IntegerScale {
  float scale = 1;
  std::int32_t zero = 0;
};

/// A `Sequential` or an `MLP` in `float`.
template <class Net>
concept Quantizable = AnyModule<Net> && detail::Numbered<Net> && std::is_same_v<NumberOf<Net>, float>;

namespace detail {

/// The stage at `Position`, and all after it.
template <class Net, std::size_t Position>
struct IntegerStages {
  using At = Stage<Net, Position>;
  /// A curved activation takes 16 bits, and interpolates in a table of results that have 8 bits after the point.
  static constexpr bool has_table = !At::is_last && At::kind == PartKind::elementwise;
  static constexpr std::int32_t highest = At::is_last ? INT32_MAX : has_table ? 65535 : 255;

  alignas(alignment<std::int8_t, At::outputs * At::inputs>) std::array<std::int8_t, At::outputs * At::inputs> weights{};
  std::array<std::int32_t, At::outputs> bias{};  // It also takes the inputs' zero away.
  std::array<std::int32_t, At::outputs> multipliers{};
  std::array<std::int8_t, At::outputs> shifts{};
  std::int32_t zero = 0;
  std::array<std::uint16_t, has_table ? 257 : 0> table{};
  std::conditional_t<At::is_last, std::array<char, 0>, IntegerStages<Net, At::next>> rest{};

  CONSTGRAD_INLINE constexpr auto operator()(const std::uint8_t* x) const {
    Tensor<std::int32_t, At::outputs> y{Uninitialized{}};
    kernels::integer_product<At::outputs, At::inputs>(y.data(), weights.data(), x, bias.data());
    for (std::size_t i = 0; i < At::outputs; ++i)
      y[i] = kernels::rescaled(y[i], multipliers[i], shifts[i], zero, At::is_last ? -highest : 0, highest);
    if constexpr (At::is_last) {
      return y;
    } else {
      Tensor<std::uint8_t, At::outputs> activations{Uninitialized{}};
      for (std::size_t i = 0; i < At::outputs; ++i)
        activations[i] = static_cast<std::uint8_t>(has_table ? looked_up(y[i]) : y[i]);
      return rest(activations.data());
    }
  }

  /// Calls `visit(number)` for each number, in the order of an exported header.
  static constexpr void for_each_number(auto& stage, auto& visit) {
    for (auto& weight : stage.weights) visit(weight);
    for (std::size_t i = 0; i < At::outputs; ++i)
      visit(stage.bias[i]), visit(stage.multipliers[i]), visit(stage.shifts[i]);
    visit(stage.zero);
    for (auto& entry : stage.table) visit(entry);
    if constexpr (!At::is_last) decltype(rest)::for_each_number(stage.rest, visit);
  }

 private:
  [[nodiscard]] constexpr std::int32_t looked_up(std::int32_t x) const {
    const auto entry = static_cast<std::size_t>(x >> 8);
    const std::int32_t fraction = x & 255;
    return ((table[entry] * (256 - fraction)) + (table[entry + 1] * fraction) + 32768) >> 16;
  }
};

template <class Net, std::size_t Position>
constexpr auto last_stage() {
  if constexpr (Stage<Net, Position>::is_last) {
    return Stage<Net, Position>{};
  } else {
    return last_stage<Net, Stage<Net, Position>::next>();
  }
}

}  // namespace detail

/// What `quantize` makes of a `Net`.
template <Quantizable Net>
struct Quantized {
 private:
  static constexpr std::size_t first = detail::first_stage<Net>;
  using Last = decltype(detail::last_stage<Net, first>());

 public:
  static constexpr std::size_t inputs = detail::Stage<Net, first>::inputs;
  static constexpr std::size_t outputs = Last::outputs;

  std::conditional_t<first == 1, typename Net::template LayerAt<0>, Identity> standardize;
  IntegerScale input;   // After any `Standardize`.
  IntegerScale output;  // Of the last layer, before its activation. Its zero is 0.
  detail::IntegerStages<Net, first> stages;

  /// The dense layers, in integer arithmetic alone.
  [[nodiscard]] CONSTGRAD_FLATTEN constexpr Tensor<std::int32_t, outputs> integers(
      TensorView<const std::uint8_t, inputs> x) const {
    return stages(x.data());
  }

  /// [inputs] -> [outputs], like the `Net`. Inputs beyond the calibrated range saturate, and a NaN makes all outputs
  /// NaN.
  template <Data X>
  CONSTGRAD_FLATTEN constexpr auto operator()([[maybe_unused]] const X& x) const {
    if constexpr (!std::is_same_v<ShapeOf<X>, Shape<inputs>>) {
      return reject<mistake::InputWidth<expected<inputs>, typename X::Shape::template as<given>>>();
    } else {
      constexpr auto to_steps = [](const auto& prepare, auto real, auto per_step, auto zero) {
        return constgrad::clamp((prepare(real) * per_step) + zero, 0, 255) + 0.5;
      };
      const Tensor<float, inputs> steps =
          constgrad::evaluate(to_steps, standardize, x, 1 / input.scale, static_cast<float>(input.zero));
      Tensor<float, outputs> y;
      if (!simd::is_finite(constgrad::sum(steps))) return y.fill(simd::not_a_number<float>()), y;
      const Tensor<std::uint8_t, inputs> rounded(steps);
      y = Tensor<float, outputs>(integers(rounded)) * output.scale;
      return Tensor<float, outputs>(typename Last::Activations{}(y));
    }
  }
};

namespace detail {

/// Calls `visit(number)` for each `float` and each integer, in the order of an exported header.
template <class Q>
constexpr void for_each_quantized_number(Q& net, auto visit) {
  const auto visit_tensor = [&](auto& tensor) {
    for (auto& number : tensor.storage()) visit(number);
  };
  detail::scan_tensors(net.standardize, visit_tensor);
  visit(net.input.scale), visit(net.input.zero), visit(net.output.scale);
  decltype(net.stages)::for_each_number(net.stages, visit);
}

}  // namespace detail

/// The network whose numbers are these, with each `float` as its bits. `export_header` writes the call.
template <Quantizable Net, std::uint64_t Fingerprint>
constexpr Quantized<Net> embedded_int8([[maybe_unused]] const std::int32_t* numbers) {
  Quantized<Net> net{};
  if constexpr (detail::fingerprint(Net{}) != Fingerprint) {
    mistake::ExportedModel<given_type<Net>>::report();
  } else {
    detail::for_each_quantized_number(net, [&]<class Number>(Number& number) {
      number = Real<Number> ? static_cast<Number>(std::bit_cast<float>(*numbers++)) : static_cast<Number>(*numbers++);
    });
  }
  return net;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
