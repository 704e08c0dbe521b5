// Expressions inside a traced function.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/core/mistakes.hpp"
#include "constgrad/expr/builtins.hpp"
#include "constgrad/expr/kernel.hpp"
#include "constgrad/expr/operand.hpp"
#include "constgrad/expr/source.hpp"
#include "constgrad/expr/tape.hpp"
#include "constgrad/expr/tree.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// A named result. Naming an expression cuts its tree, so it is computed once however often it is used.
template <class T, std::size_t... Sizes>
using Value = Expr<Leaf<T, Sizes...>>;

namespace detail {

template <class X>
constexpr decltype(auto) select_row(X&& x, std::size_t index);

}  // namespace detail

/// A tree and the slots of its leaves, held by value, so an expression never dangles.
template <class Tree>
class Expr {
 public:
  using tree = Tree;
  using value_type = typename Tree::value_type;
  using Shape = typename Tree::Shape;
  static constexpr std::size_t rank = Shape::rank;
  static constexpr bool is_traced = true;

  /// Zero.
  constexpr Expr() = default;
  constexpr explicit Expr(detail::Source source) : source_(source) {}
  constexpr Expr(detail::Source source, detail::Origin origin) : source_(source), link_{.origin = origin} {}
  /// A tree that is not on the tape yet, unless it is cut.
  constexpr Expr(detail::Tape* tape, const std::size_t (&leaves)[Tree::leaf_count]) : source_{tape} {
    if constexpr (Tree::cut) {
      source_.slot = tape->add_step(detail::Enrolled<Tree>::info, leaves);
    } else {
      for (std::size_t k = 0; k < Tree::leaf_count; ++k) leaves_[k] = leaves[k];
    }
  }

  /// Any expression of this shape converts, so a variable declared with `auto` can be assigned again.
  template <Traced Other>
  constexpr Expr(const Other& other) {
    using From = detail::ElementOf<Other>;
    if constexpr (!std::is_same_v<ShapeOf<Other>, Shape>) {
      reject<mistake::Assignment<typename Shape::template as<expected>, typename ShapeOf<Other>::template as<given>>,
             Other>();
    } else if constexpr (detail::mixes_precision<value_type, From>) {
      reject<mistake::MixedPrecision<expected_type<value_type>, given_type<From>>, Other>();
    } else if constexpr (Real<detail::WithoutProbe<From>> && !Real<detail::WithoutProbe<value_type>>) {
      reject<mistake::IntegerArithmetic<given_type<value_type>>, Other>();
    } else {
      source_ = other.traced().cut();
    }
  }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr Expr(Number number) : source_{.literal = static_cast<double>(number)} {}

  constexpr Expr(const Expr&) = default;
  constexpr Expr& operator=(const Expr&) & = default;
  /// A writable part is returned as a const temporary, so this assigns to `x[i]`, and not to a copy of it.
  constexpr Expr operator=(const Expr& other) const&& {  // NOLINT(bugprone-unhandled-self-assignment)
    link_.origin.assign(other.cut());
    return other;
  }
  constexpr const Expr& operator=(const Expr& /*other*/) const& {  // NOLINT(bugprone-unhandled-self-assignment)
    constgrad::reject<mistake::LostWrite<given_type<Expr>>, Expr>();
    return *this;
  }
  template <class Other>
  constexpr Expr& operator=(const Other& /*other*/) && {
    constgrad::reject<mistake::LostWrite<given_type<Other>>, Other>();
    return *this;
  }

  [[nodiscard]] static constexpr std::size_t size() { return Shape::size; }
  /// Item `index` of the first axis.
  constexpr auto operator[](std::size_t index) const& { return detail::select_row(*this, index); }
  constexpr auto operator[](std::size_t index) && { return detail::select_row(std::as_const(*this), index); }
  /// The same of a variable or of a part of one, which can be assigned to.
  constexpr decltype(auto) operator[](std::size_t index) & { return detail::select_row(*this, index); }
  constexpr decltype(auto) operator[](std::size_t index) const&& {
    return detail::select_row(static_cast<const Expr&&>(*this), index);
  }

  template <std::same_as<bool> Truth>
  constexpr explicit operator Truth() const {
    mistake::Branch<Truth>::report();
    return false;
  }

  // The rest is for the engine.

  [[nodiscard]] constexpr const Expr& traced() const { return *this; }
  [[nodiscard]] constexpr const detail::Source& source() const { return source_; }
  [[nodiscard]] constexpr detail::Tape* tape() const { return source_.tape; }

  /// The origin of a part of this variable, or of a part of this part.
  constexpr detail::Origin as_origin(std::size_t first, decltype(detail::Origin::overwritten) overwritten) & {
    source_ = cut();
    return {&source_, &source_, nullptr, first, overwritten};
  }
  constexpr detail::Origin as_origin(std::size_t first, decltype(detail::Origin::overwritten) overwritten) const&& {
    return {&source_, nullptr, &link_.origin, first, overwritten};
  }

  /// Where the result is, after putting the tree on the tape if it is not there yet.
  [[nodiscard]] constexpr detail::Source cut() const {
    if constexpr (!Tree::cut) {
      if (is_pending()) return {source_.tape, source_.tape->add_step(detail::Enrolled<Tree>::info, leaves_)};
    }
    return source_;
  }

  /// The same with a slot in every case: a literal gets one on `tape`.
  constexpr detail::Source placed_on(detail::Tape& tape) const {
    if (source_.tape != nullptr) {
      if (tape.watches != nullptr) tape.note_read(source_.slot);
      return cut();
    }
    if (source_.patch_count > 0) return source_.as_constant(tape, Shape::size);
    const auto number = detail::Source::constant(tape, &source_.literal, 1);
    if constexpr (Shape::size > 1)
      return {&tape, tape.add_step(detail::Enrolled<Node<op::Fill<Shape>, Leaf<value_type>>>::info, &number.slot)};
    return number;
  }

  /// A slot that holds nothing but a copy of this.
  constexpr std::size_t copied_on(detail::Tape& tape) const {
    const std::size_t slot = placed_on(tape).slot;
    return tape.add_step(detail::Enrolled<Node<op::Copy, detail::LeafOf<Tree>>>::info, &slot);
  }

  /// False once an uncut tree has been overwritten by an assignment: its type no longer says how it is computed.
  [[nodiscard]] constexpr bool matches_type() const { return Tree::cut || is_pending(); }

  /// Appends this expression's leaves to those of a larger tree.
  constexpr void append_leaves(detail::Tape& tape, std::size_t*& next) const {
    if constexpr (Tree::cut) {
      *next++ = placed_on(tape).slot;
    } else {
      for (const std::size_t leaf : leaves_) *next++ = leaf;
    }
  }

 private:
  [[nodiscard]] constexpr bool is_pending() const {
    return source_.tape != nullptr && source_.slot == detail::Source::pending;
  }

  /// A union, so that the many expressions without an origin are cheap for the compiler to copy.
  union Link {
    bool none = true;
    detail::Origin origin;
  };

  detail::Source source_;
  Link link_;
  std::size_t leaves_[Tree::cut ? 1 : Tree::leaf_count]{};
};

/// An expression as a `Value`, without spelling out its shape. Anything else passes through.
template <class X>
constexpr auto named(const X& x) {
  if constexpr (Traced<X>) {
    return typename X::Shape::template of<Value, typename X::value_type>(x);
  } else {
    return x;
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
