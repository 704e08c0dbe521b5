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
#include "constgrad/autograd/jacobian.hpp"
#include "constgrad/autograd/linearized.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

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
          return detail::call(Transform<ApplyModule>{}, x..., f, others...);
        } else {
          return detail::call(without_captures<F, Transform<F>>(), x..., others...);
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
  return std::get<1>(
      constgrad::value_and_grad(detail::without_captures<Loss, detail::Tangent<Loss>>(), model, v, others...));
}

/// The same into `product`, with the workspace that the other form's error names when it does not fit the stack.
template <AnyWorkspace W, Function Loss, Model M>
constexpr void hvp(W& workspace, M& product, Loss /*loss*/, const M& model, const M& v,
                   const Argument auto&... others) {
  constgrad::value_and_grad(workspace, product, detail::without_captures<Loss, detail::Tangent<Loss>>(), model, v,
                            others...);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
