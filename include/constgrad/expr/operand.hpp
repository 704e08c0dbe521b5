// What operations take, and how a failed check on it is reported.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>

#include "constgrad/core/mistakes.hpp"
#include "constgrad/core/shape.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/expr/tree.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// An expression or a parameter: it has no numbers until the compiled function runs.
template <class X>
concept Traced = X::is_traced;

/// A traced value, a tensor or a view.
template <class X>
concept TensorLike = Traced<X> || Data<X> || std::same_as<X, Invalid>;

/// What `cg::tanh` and its kind take. Packs appear inside the rules of operations.
template <class X>
concept Operand = TensorLike<X> || std::is_arithmetic_v<X> || simd::AnyPack<X>;

// Defined in ops/piecewise.hpp. A derivative rule that calls them by their qualified names must see them first.
constexpr auto select(const Traced auto& condition, const Operand auto& a, const Operand auto& b);
constexpr auto fma(const Traced auto& a, const Operand auto& b, const Operand auto& c);

/// A tensor whose type says what it is for, such as a padding mask, so that optional arguments need no order.
template <class Tag, class X>
struct Tagged : X {
  using tag = Tag;
  using Untagged = X;
};

namespace detail {

template <class X>
struct Describe {
  using Shape = constgrad::Shape<>;
  using Element = void;  // A literal takes the type of what it meets.
};
template <class X>
  requires Traced<X> || Data<X>
struct Describe<X> {
  using Shape = typename X::Shape;
  using Element = typename X::value_type;
};

template <class X>
using ElementOf = typename Describe<X>::Element;

/// The type of a number, or of a tensor's elements.
template <class X>
using NumberIn = std::conditional_t<std::is_arithmetic_v<X>, X, WithoutProbe<ElementOf<X>>>;

template <class X>
inline constexpr bool is_probe = !std::is_same_v<WithoutProbe<ElementOf<X>>, ElementOf<X>>;

/// A matrix parameter that is stored column by column.
template <class X>
concept ColumnMajor = requires(const X& x) { x.transposed(); };

/// Accepts nothing. An empty pack of these makes a function yield to `<cmath>`'s when both could take plain numbers.
template <class X>
concept Absent = false;

template <class X>
concept Valid = !std::is_base_of_v<Invalid, X>;

/// Not constexpr: a probe that calls it cannot be traced, and that is its answer.
void refuse_probe();

}  // namespace detail

/// The shape of an operand's type.
template <class X>
using ShapeOf = typename detail::Describe<std::remove_cvref_t<X>>::Shape;

namespace detail {

/// The size of the last axis; 0 for a scalar.
template <class X>
inline constexpr std::size_t width_of = ShapeOf<X>::rank == 0 ? 0 : ShapeOf<X>::extent(-1);

template <std::size_t Width, class X>
using WidthMistake = mistake::InputWidth<expected<Width>, given<width_of<X>>>;

template <class Expected, class Given>
using StateMistake = mistake::StateShape<typename Expected::template as<expected>, typename Given::template as<given>>;

}  // namespace detail

/// Reports `Problem`, unless one of `Operands` comes from an earlier mistake or from a question such as `accepts`.
template <std::derived_from<Mistake> Problem, class... Operands>
constexpr auto reject() {
  if constexpr ((detail::is_probe<Operands> || ...)) {
    detail::refuse_probe();
  } else if constexpr (!(std::is_same_v<Operands, Invalid> || ...)) {
    Problem::report();
  }
  return Invalid{};
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
