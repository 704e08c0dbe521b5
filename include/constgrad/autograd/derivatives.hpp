// Derivatives of any order, outside a traced function or inside one.
//
// Each takes `f`, a lambda without captures, and differentiates `f(x, others...)` with respect to `x`. A module may
// stand for `f`.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/gradient.hpp"
#include "constgrad/autograd/replay.hpp"
#include "constgrad/autograd/scan.hpp"
#include "constgrad/ops/embedding.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {
namespace detail {

/// A function recorded onto the current tape, ready for products with its Jacobian.
template <class F, class X, class... Others>
class Linearized {
  using Call = InnerCall<F, X, Others...>;
  using Trace = typename Call::Trace;

 public:
  using Input = typename ShapeOf<X>::template of<Value, typename Call::T>;
  using Output = typename Replay<Trace>::Result;
  static constexpr std::size_t steps = Program<Trace>::plan.forward_count;

  constexpr explicit Linearized(const X& x, const Others&... others)
      : call_(x, others...), replay_(call_.tape, call_.sources) {}

  [[nodiscard]] constexpr Output value() const { return on_tape<Output>(replay_.result().source()); }

  template <class V>
  [[nodiscard]] constexpr Output jvp(const V& direction) const {
    Source sources[PlaceholderFor<X>::inputs];
    Source* next = sources;
    list_sources(as_inner<typename Call::T>(direction, call_.tape), next);
    return on_tape<Output>(replay_.template push_forward<GradientsOf<true, 0>>(sources, PlaceholderFor<X>::inputs));
  }
  [[nodiscard]] constexpr Input vjp(const auto& seed) const {
    return on_tape<Input>(replay_.template pull_back<0>(lift<typename Call::T>(seed, call_.tape).cut()));
  }

  /// The products with all unit vectors as one batch, so that matrices multiply matrices.
  template <bool Forward>
  [[nodiscard]] constexpr auto all_products() const {
    constexpr std::size_t count = (Forward ? Input::size() : Output::size());
    using Rows = Leaf<typename Call::T, count, Forward ? Output::size() : Input::size()>;
    const auto counting = positions(value_on<Leaf<typename Call::T, count>>(call_.tape, {}));
    const Source identity = constgrad::equal(reshape<count, 1>(counting), counting).cut();
    if constexpr (Forward) {
      return value_on<Rows>(call_.tape, replay_.template push_forward<GradientsOf<true, 0>, count>(&identity, 1));
    } else {
      return value_on<Rows>(call_.tape, replay_.template pull_back<0, count>(identity));
    }
  }

 private:
  /// A derivative may turn out to be a literal, and tensor operations on it need a tape.
  template <class V>
  [[nodiscard]] constexpr V on_tape(Source source) const {
    return value_on<typename V::tree>(call_.tape, source);
  }

  Call call_;
  Replay<Trace> replay_;
};

/// Yields the inner trace, or `Invalid`.
template <class F, class X, class... Others>
constexpr auto checked_inner() {
  using Trace = typename InnerCall<F, X, Others...>::Trace;
  if constexpr (!Valid<Trace>) {
    return Invalid{};
  } else if constexpr (Trace::returns_tuple) {
    return reject<mistake::Result<typename Trace::Shapes>>();
  } else if constexpr (std::is_integral_v<Plain<typename PlaceholderFor<X>::Element>>) {
    return reject<mistake::IntegerArithmetic<given_type<X>>>();
  } else {
    return Trace{};
  }
}

enum class Mode : unsigned char { jvp, vjp };

/// Arguments: x, the vector, others.
template <class F, Mode Which>
struct ProductOf {
  template <class X, class Trace>
  using Wanted = std::conditional_t<Which == Mode::jvp, ShapeOf<X>, typename Trace::Shape>;

  template <class X, class V, class... Others>
  constexpr auto operator()([[maybe_unused]] const X& x, [[maybe_unused]] const V& vector,
                            [[maybe_unused]] const Others&... others) const {
    using Trace = decltype(checked_inner<F, X, Others...>());
    if constexpr (!Valid<Trace>) {
      return std::tuple<Invalid, Invalid>{};
    } else if constexpr (!std::is_same_v<ShapeOf<V>, Wanted<X, Trace>>) {
      return std::tuple{reject<mistake::Direction<typename Wanted<X, Trace>::template as<expected>,
                                                  typename ShapeOf<V>::template as<given>>,
                               X, V>(),
                        Invalid{}};
    } else {
      const Linearized<F, X, Others...> f(x, others...);
      if constexpr (Which == Mode::jvp) {
        return std::tuple{f.value(), f.jvp(vector)};
      } else {
        return std::tuple{f.value(), f.vjp(vector)};
      }
    }
  }
};

/// A product with a vector of ones: `grad` in reverse mode, `derivative` in forward mode.
template <class F, Mode Which>
struct SlopeOf {
  template <class X, class... Others>
  constexpr auto operator()([[maybe_unused]] const X& x, [[maybe_unused]] const Others&... others) const {
    using Inner = decltype(checked_inner<F, X, Others...>());
    if constexpr (!Valid<std::conditional_t<
                      Which == Mode::vjp,
                      decltype(checked_loss<std::conditional_t<Which == Mode::vjp, Inner, Invalid>>()), Inner>>) {
      return Invalid{};
    } else {
      using Function = Linearized<F, X, Others...>;
      if constexpr (Which == Mode::jvp) {
        return Function(x, others...).jvp(typename Function::Input(1));
      } else {
        return Function(x, others...).vjp(typename Function::Output(1));
      }
    }
  }
};

/// What the steps between a function's first argument and its result allow.
struct StepKinds {
  bool have_tangents = true;  // Forward mode needs no `plain` composition.
  bool batch = true;          // Many directions can go through at once.
};

template <class Op, class... Children>
constexpr StepKinds kinds_of(Node<Op, Children...> /*tree*/, OperandSet varying) {
  return {Elementwise<Op> || is_linear<Op>, Elementwise<Op> || (traits_of<Op>.batches && varying == 1)};
}
template <class Trace, std::size_t... N>
constexpr StepKinds kinds_of(std::index_sequence<N...> /*positions*/) {
  constexpr const auto& plan = Program<Trace, GradientsOf<true, 0>>::plan;
  constexpr StepKinds each[]{
      {}, kinds_of(TreeOf<Trace::tape.steps[plan.backward[N]].kernel>{}, plan.writes[plan.backward[N]].wanted)...};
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
      constexpr StepKinds steps =
          kinds_of<Trace>(std::make_index_sequence<Program<Trace, GradientsOf<true, 0>>::plan.backward_count>{});
      constexpr bool forward = inputs < outputs && steps.have_tangents;
      constexpr std::size_t passes = forward ? inputs : outputs;
      const auto rows =
          reshape<passes, forward ? outputs : inputs>(all_passes<forward, passes, steps.batch>(x, others...));
      using Result = decltype(joined(typename Trace::Shape{}, ShapeOf<X>{}));
      if constexpr (forward) {
        return reshape(transpose(rows), Result{});
      } else {
        return reshape(rows, Result{});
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
        return stack(pass<Forward>(f, I)...);
      }(std::make_index_sequence<Passes>{});
    } else {
      using Row = std::conditional_t<Forward, typename Function::Output, typename Function::Input>;
      Tensor<int, Passes> counting;
      for (std::size_t i = 0; i < Passes; ++i) counting[i] = static_cast<int>(i);
      return ScanOf<NextPass<Forward>>{}(Row(0), lift<int>(counting, first_tape(x, others...)), x, others...);
    }
  }
};

template <class F>
struct Tangent {
  constexpr auto operator()(const auto&... x) const { return std::get<1>(ProductOf<F, Mode::jvp>{}(x...)); }
};

/// A module as a function of its input; the module itself comes first among the other arguments.
struct ApplyModule {
  constexpr auto operator()(const auto& x, const auto& model, const auto&... others) const {
    return model(x, others...);
  }
};

/// Calls `Transform<F>` on the leading arguments and the others.
template <template <class> class Transform, class F, class... Leading, class... Others>
constexpr auto transformed([[maybe_unused]] const F& f, std::tuple<const Leading&...> leading,
                           const Others&... others) {
  return std::apply(
      [&](const Leading&... x) {
        if constexpr (Model<F>) {
          return call(Transform<ApplyModule>{}, x..., f, others...);
        } else {
          return call(without_captures<F, Transform<F>>(), x..., others...);
        }
      },
      leading);
}

template <class F>
using JvpOf = ProductOf<F, Mode::jvp>;
template <class F>
using VjpOf = ProductOf<F, Mode::vjp>;
template <class F>
using GradOf = SlopeOf<F, Mode::vjp>;
template <class F>
using DerivativeOf = SlopeOf<F, Mode::jvp>;
template <class F>
using HessianOf = JacobianOf<GradOf<F>>;
template <class F>
using HvpOf = GradOf<Tangent<F>>;

}  // namespace detail

/// A number, a tensor or a value. Parameters count as models.
template <class X>
concept Point = Operand<X> && !Model<X>;

/// The gradient of a scalar function, shaped like `x`.
constexpr auto grad(const auto& f, const Point auto& x, const auto&... others) {
  return detail::transformed<detail::GradOf>(f, std::tie(x), others...);
}

/// The slope of each result as all of `x` rises together. If each row of a batch has one input, that is its derivative.
constexpr auto derivative(const auto& f, const Point auto& x, const auto&... others) {
  return detail::transformed<detail::DerivativeOf>(f, std::tie(x), others...);
}

/// The tuple of f(x) and J v, in forward mode.
constexpr auto jvp(const auto& f, const Point auto& x, const Point auto& v, const auto&... others) {
  return detail::transformed<detail::JvpOf>(f, std::tie(x, v), others...);
}

/// The tuple of f(x) and u J, in reverse mode.
constexpr auto vjp(const auto& f, const Point auto& x, const Point auto& u, const auto&... others) {
  return detail::transformed<detail::VjpOf>(f, std::tie(x, u), others...);
}

/// Its shape is the result's, then that of `x`.
constexpr auto jacobian(const auto& f, const Point auto& x, const auto&... others) {
  return detail::transformed<detail::JacobianOf>(f, std::tie(x), others...);
}

/// Of a scalar function. Its shape is that of `x`, twice.
constexpr auto hessian(const auto& f, const Point auto& x, const auto&... others) {
  return detail::transformed<detail::HessianOf>(f, std::tie(x), others...);
}

/// The Hessian of a scalar function times `v`, without forming the Hessian.
constexpr auto hvp(const auto& f, const Point auto& x, const Point auto& v, const auto&... others) {
  return detail::transformed<detail::HvpOf>(f, std::tie(x, v), others...);
}

/// The same for a loss and its model's parameters, outside a traced function. `v` and the result are models.
template <Function Loss, Model M>
constexpr M hvp(Loss /*loss*/, const M& model, const M& v, const Argument auto&... others) {
  return std::get<1>(value_and_grad(detail::without_captures<Loss, detail::Tangent<Loss>>(), model, v, others...));
}

}  // namespace constgrad::inline CONSTGRAD_TARGET
