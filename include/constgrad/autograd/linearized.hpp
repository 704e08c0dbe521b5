// Products with a function's Jacobian, as steps of the tape that calls it.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/gradient.hpp"
#include "constgrad/autograd/replay.hpp"
#include "constgrad/autograd/scan.hpp"
#include "constgrad/ops/embedding.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A function recorded onto the current tape, ready for products with its Jacobian.
template <class F, class X, class... Others>
class Linearized {
  using Call = InnerCall<F, X, Others...>;
  using Trace = typename Call::Trace;

 public:
  using Input = typename ShapeOf<X>::template of<Value, typename Call::T>;
  using Output = typename Trace::Shape::template of<Value, typename Trace::Number>;
  static constexpr std::size_t steps = Trace::graph.size.steps;

  constexpr explicit Linearized(const X& x, const Others&... others)
      : call_(x, others...), replay_(call_.tape, call_.sources) {}

  [[nodiscard]] constexpr Output value() const { return on_tape<Output>(replay_.result()); }

  template <class V>
  [[nodiscard]] constexpr Output jvp(const V& direction) const {
    Source sources[PlaceholderFor<X>::inputs];
    Source* next = sources;
    detail::list_sources(detail::as_inner<typename Call::T>(direction, call_.tape), next);
    return on_tape<Output>(replay_.template push_forward<GradientsOf<true, 0>>(sources, PlaceholderFor<X>::inputs));
  }
  [[nodiscard]] constexpr Input vjp(const auto& seed) const {
    return on_tape<Input>(replay_.template pull_back<0>(detail::lift<typename Call::T>(seed, call_.tape).cut()));
  }

  /// The products with all unit vectors as one batch, so that matrices multiply matrices.
  template <bool Forward>
  [[nodiscard]] constexpr auto all_products() const {
    constexpr std::size_t count = (Forward ? Input::size() : Output::size());
    using Rows = Leaf<typename Call::T, count, Forward ? Output::size() : Input::size()>;
    const auto counting = constgrad::positions(value_on<Leaf<typename Call::T, count>>(call_.tape, {}));
    const Source identity = constgrad::equal(constgrad::reshape<count, 1>(counting), counting).cut();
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
  } else if constexpr (std::is_integral_v<WithoutProbe<typename PlaceholderFor<X>::Element>>) {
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

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
