// A whole Jacobian from products with it: in which mode, and whether as one batch, unrolled or in a scan.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/linearized.hpp"
#include "constgrad/autograd/scan.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// What the steps between a function's first argument and its result allow.
struct StepKinds {
  bool have_tangents = true;  // Forward mode needs no `plain` composition.
  bool batch = true;          // Many directions can go through at once.
};

template <class Op, class... Children>
constexpr StepKinds kinds_of(Node<Op, Children...> /*tree*/, OperandSet varying) {
  return {Elementwise<Op> || is_linear<Op>,
          Elementwise<Op> || (traits_of<Op>.batches && varying == constgrad::operands(0))};
}
template <class Trace, std::size_t... N>
constexpr StepKinds kinds_of(std::index_sequence<N...> /*positions*/) {
  [[maybe_unused]] constexpr const KernelCall* calls =
      sweeps_of<Trace, GradientsOf<true, 0>>.calls + Trace::graph.size.steps;
  constexpr StepKinds each[]{
      {}, detail::kinds_of(TreeOf<Trace::graph.steps[calls[N].step].kernel>{}, calls[N].writes.wanted)...};
  StepKinds all;
  for (const StepKinds step : each) all = {all.have_tangents && step.have_tangents, all.batch && step.batch};
  return all;
}

template <class F>
struct JacobianOf {
  template <class X, class... Others>
  constexpr auto operator()([[maybe_unused]] const X& x, [[maybe_unused]] const Others&... others) const {
    using Trace = decltype(checked_inner<F, X, Others...>());
    if constexpr (!Valid<Trace>) {
      return Invalid{};
    } else {
      // One pass for each input or for each output, whichever are fewer. Steps without a tangent rule of their own
      // count for reverse mode.
      constexpr std::size_t inputs = ShapeOf<X>::size;
      constexpr std::size_t outputs = Trace::Shape::size;
      constexpr StepKinds steps = kinds_of<Trace>(BackwardCalls<Trace, GradientsOf<true, 0>>{});
      constexpr bool forward = inputs < outputs && steps.have_tangents;
      constexpr std::size_t passes = forward ? inputs : outputs;
      const auto rows = constgrad::reshape<passes, forward ? outputs : inputs>(
          all_passes<forward, passes, steps.batch>(x, others...));
      using Result = decltype(joined(typename Trace::Shape{}, ShapeOf<X>{}));
      if constexpr (forward) {
        return constgrad::reshape(constgrad::transpose(rows), Result{});
      } else {
        return constgrad::reshape(rows, Result{});
      }
    }
  }

 private:
  template <std::size_t... A, std::size_t... B>
  static Shape<A..., B...> joined(Shape<A...>, Shape<B...>);

  /// The product with the unit vector at `index`, which is a number or a value.
  template <bool Forward, class Function>
  static constexpr auto pass(const Function& f, const auto& index) {
    using Vector = std::conditional_t<Forward, typename Function::Input, typename Function::Output>;
    typename Vector::Shape::template of<Tensor, typename Vector::value_type> counting;
    for (std::size_t i = 0; i < counting.size(); ++i) counting[i] = static_cast<typename Vector::value_type>(i);
    if constexpr (Forward) {
      return f.jvp(constgrad::equal(counting, index));
    } else {
      return f.vjp(constgrad::equal(counting, index));
    }
  }

  template <bool Forward>
  struct NextPass {
    template <class X, class... Others>
    constexpr auto operator()(const auto& /*last*/, const auto& index, const X& x, const Others&... others) const {
      return pass<Forward>(Linearized<F, X, Others...>(x, others...), index);
    }
  };

  /// Passes that cannot be one batch are unrolled if they are few, and share one evaluation of the function. Many go
  /// through a scan, which is compiled once.
  template <bool Forward, std::size_t Passes, bool Batch, class X, class... Others>
  static constexpr auto all_passes(const X& x, const Others&... others) {
    using Function = Linearized<F, X, Others...>;
    if constexpr (Batch && Passes > 1 && Passes <= 128) {
      return Function(x, others...).template all_products<Forward>();
    } else if constexpr (Passes <= 32 && (Passes == 1 || Passes * Function::steps <= 192)) {
      const Function f(x, others...);
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return constgrad::stack(pass<Forward>(f, I)...);
      }(std::make_index_sequence<Passes>{});
    } else {
      using Row = std::conditional_t<Forward, typename Function::Output, typename Function::Input>;
      Tensor<int, Passes> counting;
      for (std::size_t i = 0; i < Passes; ++i) counting[i] = static_cast<int>(i);
      return ScanOf<NextPass<Forward>, false>{}(Row(0), lift<int>(counting, detail::first_tape(x, others...)), x,
                                                others...);
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
