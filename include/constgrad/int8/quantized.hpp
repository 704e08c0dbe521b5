// A dense network with 8-bit weights and activations.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <algorithm>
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

  /// The most outputs of this stage or a later one.
  static constexpr std::size_t widest() {
    if constexpr (At::is_last) {
      return At::outputs;
    } else {
      return std::max(At::outputs, decltype(rest)::widest());
    }
  }

  /// Leaves the last stage's results in `y`. That and `activations` have `widest()` elements, and `x` may be
  /// `activations`.
  CONSTGRAD_INLINE constexpr void operator()(std::int32_t* y, [[maybe_unused]] std::uint8_t* activations,
                                             const std::uint8_t* x) const {
    kernels::integer_product<At::outputs, At::inputs>(y, weights.data(), x, bias.data());
    for (std::size_t i = 0; i < At::outputs; ++i)
      y[i] = kernels::rescaled(y[i], multipliers[i], shifts[i], zero, At::is_last ? -highest : 0, highest);
    if constexpr (!At::is_last) {
      for (std::size_t i = 0; i < At::outputs; ++i)
        activations[i] = static_cast<std::uint8_t>(has_table ? looked_up(y[i]) : y[i]);
      rest(y, activations, activations);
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

/// Real inputs as steps of the integer scale, ready to be truncated.
struct ToSteps {
  constexpr auto operator()(const auto& standardize, auto x, auto per_step, auto zero) const {
    return constgrad::clamp((standardize(x) * per_step) + zero, 0, 255) + 0.5;
  }
};

template <class Activations>
struct FromSums {
  constexpr auto operator()(auto sums, auto scale) const { return Activations{}(sums * scale); }
};

}  // namespace detail

/// What `quantize` makes of a `Net`.
template <Quantizable Net>
struct Quantized {
 private:
  static constexpr std::size_t first = detail::first_stage<Net>;
  using Last = decltype(detail::last_stage<Net, first>());
  using Standardizer = std::conditional_t<first == 1, typename Net::template LayerAt<0>, Identity>;
  static constexpr std::size_t widest = detail::IntegerStages<Net, first>::widest();

  template <class X = Tensor<float, detail::Stage<Net, first>::inputs>>
  using Steps = detail::TraceOf<detail::ToSteps, Standardizer, X, float, float>;
  using Results =
      detail::TraceOf<detail::FromSums<typename Last::Activations>, Tensor<std::int32_t, Last::outputs>, float>;

 public:
  static constexpr std::size_t inputs = detail::Stage<Net, first>::inputs;
  static constexpr std::size_t outputs = Last::outputs;

  Standardizer standardize;
  IntegerScale input;   // After any `Standardize`.
  IntegerScale output;  // Of the last layer, before its activation. Its zero is 0.
  detail::IntegerStages<Net, first> stages;

  /// The dense layers, in integer arithmetic alone.
  [[nodiscard]] CONSTGRAD_FLATTEN constexpr Tensor<std::int32_t, outputs> integers(
      TensorView<const std::uint8_t, inputs> x) const {
    std::int32_t sums[widest];
    std::uint8_t activations[widest];
    stages(sums, activations, x.data());
    return constgrad::view<outputs>(+sums);
  }

  /// [inputs] -> [outputs], like the `Net`. Inputs beyond the calibrated range saturate, and a NaN makes all outputs
  /// NaN.
  template <Data X>
  CONSTGRAD_FLATTEN constexpr auto operator()([[maybe_unused]] const X& x) const {
    constexpr std::size_t bytes = sizeof(Scratch) + (outputs * sizeof(float));
    if constexpr (!std::is_same_v<ShapeOf<X>, Shape<inputs>>) {
      return constgrad::reject<mistake::InputWidth<expected<inputs>, typename X::Shape::template as<given>>>();
    } else if constexpr (!detail::Valid<Steps<X>>) {
      return Invalid{};
    } else if constexpr (bytes > max_stack_bytes) {
      return constgrad::reject<mistake::Int8Bytes<limit<max_stack_bytes>, given<bytes>>>();
    } else {
      Scratch scratch;
      return detail::computed_by<float, Shape<outputs>>([&](float* y) { run(scratch, y, x); });
    }
  }

  // The rest is for `predict`.

  /// The memory of one call.
  struct Scratch {
    Workspace<float, std::max(detail::WorkspaceFor<Steps<>>::size, detail::WorkspaceFor<Results>::size)> workspace;
    float steps[inputs];
    std::int32_t sums[widest];
    std::uint8_t activations[std::max(inputs, widest)];
  };

  template <class X>
  CONSTGRAD_FLATTEN constexpr void run(Scratch& scratch, float* y, const X& x) const {
    detail::run_forward<Steps<X>>(scratch.workspace.data(), std::array{+scratch.steps}, standardize, x, 1 / input.scale,
                                  static_cast<float>(input.zero));
    if (!simd::is_finite(kernels::sum<inputs>(scratch.steps)))
      return kernels::fill<outputs>(y, simd::not_a_number<float>());
    for (std::size_t i = 0; i < inputs; ++i) scratch.activations[i] = static_cast<std::uint8_t>(scratch.steps[i]);
    stages(scratch.sums, scratch.activations, scratch.activations);
    detail::run_forward<Results>(scratch.workspace.data(), std::array{y}, constgrad::view<outputs>(+scratch.sums),
                                 output.scale);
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
