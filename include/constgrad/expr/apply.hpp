// `apply`: the one way from an operation to its result. It builds a tree from traced operands, and computes at once on
// tensors, numbers and packs.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/mistakes.hpp"
#include "constgrad/core/stack_limit.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/expr/kernel.hpp"
#include "constgrad/expr/operand.hpp"
#include "constgrad/expr/value.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

namespace detail {

template <class X>
constexpr Tape* tape_of([[maybe_unused]] const X& x) {
  if constexpr (Traced<X>) {
    return x.tape();
  } else {
    return nullptr;
  }
}

template <class... X>
constexpr Tape* first_tape(const X&... x) {
  Tape* tape = nullptr;
  ((tape = tape != nullptr ? tape : detail::tape_of(x)), ...);
  return tape;
}

/// An operand as an expression. A tensor is a constant of the graph.
template <class T, class X>
constexpr auto lift(const X& x, [[maybe_unused]] Tape* tape) {
  if constexpr (Traced<X>) {
    return x.traced();
  } else if constexpr (Data<X>) {
    if (tape == nullptr) this_operation_needs_an_operand_that_depends_on_an_argument();
    return typename X::Shape::template of<Value, typename X::value_type>(Source::constant(*tape, x.data(), x.size()));
  } else {
    return Value<T>(x);
  }
}

/// An operation on literals alone gives a literal, if it is elementwise or only moves one operand's numbers.
template <class Op, class T, class... Sources>
constexpr Source fold_literals([[maybe_unused]] const Sources&... x) {
  if constexpr (Elementwise<Op>) {
    using Pack = simd::Pack<std::conditional_t<Real<T>, T, double>, 1>;
    return {.literal = static_cast<double>(Pack(Op::value(Pack(x.only_literal())...)).raw)};
  } else if constexpr (sizeof...(x) == 1 && traits_of<Op>.accepts_integers && traits_of<Op>.addends != 0) {
    return {.literal = (x.only_literal(), ...)};
  } else {
    detail::this_operation_needs_an_operand_that_depends_on_an_argument();
    return {};
  }
}

template <class Op, class... Trees>
constexpr auto join(Tape* tape, const Expr<Trees>&... x) {
  using Flat = Node<Op, LeafOf<Trees>...>;
  using Tree =
      std::conditional_t<Elementwise<Op>, Node<Op, std::conditional_t<Trees::cut, LeafOf<Trees>, Trees>...>, Flat>;
  if (tape == nullptr) return Expr<Tree>(detail::fold_literals<Op, typename Tree::value_type>(x.source()...));
  if constexpr (Elementwise<Op>) {
    if (tape->builds_trees && (x.matches_type() && ...)) {
      std::size_t leaves[Tree::leaf_count]{};
      std::size_t* next = leaves;
      (x.append_leaves(*tape, next), ...);
      return Expr<Tree>(tape, leaves);
    }
  }
  const std::size_t operands[]{x.placed_on(*tape).slot...};
  return Expr<Tree>(Source{tape, tape->add_step(Enrolled<Flat>::info, operands)});
}

/// A number as a tensor of rank 0, and other data as it is.
template <class T, class X>
constexpr decltype(auto) as_data(const X& x) {
  if constexpr (Data<X>) {
    return (x);
  } else {
    return Tensor<T>(static_cast<T>(x));
  }
}

/// What holds a computed result: a plain number for rank 0.
template <class T, class S>
using Computed = std::conditional_t<S::rank == 0, T, typename S::template of<Tensor, T>>;

/// Returns the result that `write(pointer)` fills. g++ would copy it if it were declared in an inner block.
template <class T, class S, class Writer>
CONSTGRAD_INLINE constexpr Computed<T, S> computed_by(Writer write) {
  Computed<T, S> result{std::conditional_t<S::rank == 0, T, Uninitialized>{}};
  if constexpr (S::rank == 0) {
    write(&result);
  } else {
    write(result.data());
  }
  return result;
}

template <class Op, class T, class... X>
CONSTGRAD_FLATTEN constexpr auto compute(const X&... x) {
  using Tree = Node<Op, typename ShapeOf<X>::template of<Leaf, CommonElement<ElementOf<X>, T>>...>;
  using Result = typename Tree::value_type;
  using Number = std::conditional_t<Real<Result>, Result, double>;
  constexpr std::size_t scratch = Kernel<Tree>::template scratch_size<0>();
  constexpr std::size_t bytes = (Tree::Shape::size + Kernel<Tree>::saved_size + scratch) * sizeof(Result);
  if constexpr (bytes > max_stack_bytes) {
    return reject<mistake::EagerBytes<limit<max_stack_bytes>, given<bytes>>>();
  } else {
    return computed_by<Result, typename Tree::Shape>([&](Result* y) {
      Number room[scratch + Kernel<Tree>::saved_size + 1];
      Kernel<Tree>::forward(y, Room<Number>{room + scratch, room}, detail::as_data<Number>(x).data()...);
    });
  }
}

template <class X>
using PackOf = std::conditional_t<simd::AnyPack<X>, X, void>;

/// The element type that operands share. Numbers alone keep their first real type, or become double.
template <class... X>
using SharedElement =
    std::conditional_t<(std::is_arithmetic_v<X> && ...), CommonElement<X..., double>, CommonElement<ElementOf<X>...>>;

}  // namespace detail

/// The operation `Op` on operands, after checking their shapes and types.
template <Operation Op, Operand... X>
constexpr auto apply(const X&... x) {
  using T = detail::SharedElement<X...>;
  using Result = decltype(detail::result_shape<Op, ShapeOf<X>...>());
  using Refused = typename detail::Refusal<Op, detail::WithoutProbe<detail::ElementOf<X>>...>::type;
  if constexpr ((simd::AnyPack<X> || ...)) {
    using Pack = detail::CommonElement<detail::PackOf<X>...>;
    return Pack(Op::value(Pack(x)...));
  } else if constexpr ((std::is_same_v<X, Invalid> || ...)) {
    return Invalid{};
  } else if constexpr (((ShapeOf<X>::size == 0) || ...)) {
    return Invalid{};  // Reported where the tensor was declared.
  } else if constexpr (!std::is_void_v<Refused>) {
    return reject<Refused, X...>();
  } else if constexpr (!is_shape<Result>) {
    return reject<Result, X...>();
  } else if constexpr (detail::mixes_precision<detail::ElementOf<X>...>) {
    return reject<mistake::MixedPrecision<given_type<detail::ElementOf<X>>...>, X...>();
  } else if constexpr (!Real<detail::WithoutProbe<T>> && !detail::traits_of<Op>.accepts_integers) {
    return reject<mistake::IntegerArithmetic<given_type<T>>, X...>();
  } else if constexpr ((Traced<X> || ...)) {
    detail::Tape* const tape = detail::first_tape(x...);
    return detail::join<Op>(tape, detail::lift<T>(x, tape)...);
  } else {
    return detail::compute<Op, T>(x...);
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
