// What an operation is made of.
//
// An elementwise operation is a struct with a `name`, `value(x...)`, and `slope(x, y)` or, for several operands, one
// `slope(Wrt<i>, x..., y)` each. A tensor operation has a `name`, `shape(shapes...)`, `forward(y, x...)` and
// `backward(dy, y, x..., dx...)`; for higher derivatives it is either linear, or has `plain(x...)`, the same function
// composed of other operations. With `axes(shapes...)`, it can run on some rows of a batch at a time.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/shape.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/expr/window.hpp"
#include "constgrad/kernels/loops.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

template <class Op>
concept Operation = std::convertible_to<decltype(Op::name), std::string_view>;

/// Selects the operand that a slope is taken with respect to.
template <std::size_t Operand>
struct Wrt {};

/// A slope that is `factor` where `open`, and elsewhere passes nothing on, not even an infinite gradient.
/// A bare mask as a slope has the factor 1.
template <class Condition, class Factor>
struct Gated {
  Condition open;
  Factor factor;
};
template <class Condition, class Factor>
Gated(Condition, Factor) -> Gated<Condition, Factor>;

/// Some operands of an operation.
using OperandSet = std::uint64_t;

/// `operands(0, 2)` is the first and the third.
constexpr OperandSet operands(std::integral auto... positions) { return ((OperandSet{1} << positions) | ...); }

inline constexpr OperandSet all_operands = ~OperandSet{0};

/// Promises that an operation may make in a member `traits`. The defaults are always safe.
struct OpTraits {
  bool cheap = false;              // Costs about one instruction, so a tree may grow past it and recompute it.
  bool differentiable = true;      // If false, it needs no derivative rule and stops gradients.
  bool reads_operands = true;      // The derivative rule uses x.
  bool reads_result = true;        // The derivative rule uses y.
  bool accepts_integers = false;   // It only moves or compares numbers.
  bool writes_once = false;        // `backward` adds to each element of each dx exactly once, operand after operand.
  OperandSet unread_operands = 0;  // Exceptions to `reads_operands`.
  OperandSet fixed_operands = 0;   // Exceptions to `differentiable`.
  // An operation is linear if it is the sum of a product of its `factors`, and of terms in one of its `addends` each.
  // Then the gradient of one of those does not read it, and all higher derivatives follow from the first.
  OperandSet factors = 0;
  OperandSet addends = 0;
  bool takes_key = false;  // An operand may be a dropout key.
  bool batches = false;    // More leading axes on the first operand just pass through to the result.
  // It has finite slopes, and leaves out some elements of an operand. Those add nothing to a gradient, even if NaN.
  bool chooses = false;
  // Its rules take a pointer, after any saved tensor, to `scratch<Wanted>(shapes...)` numbers that last for one call.
  // `Wanted` are the operands whose gradients backward computes, and none for forward.
  bool scratches = false;
};

using kernels::Write;

/// Where a tensor operation's backward rule puts the gradient of one operand.
template <class T, Write Mode, AnyShape S>
class GradientSink {
 public:
  using Shape = S;
  /// `Write::store` when this is the first contribution: the memory holds nothing yet.
  static constexpr Write mode = Mode;
  /// If false, nobody asked for this gradient and `add` does nothing.
  static constexpr bool wanted = Mode != Write::skip;

  constexpr explicit GradientSink(T* data) : data_(data) {}
  [[nodiscard]] constexpr T* data() const { return data_; }

  CONSTGRAD_INLINE constexpr void add(std::size_t position, T term) const { add(simd::Lanes<T, 1>{}, position, term); }
  template <class Lanes>
  CONSTGRAD_INLINE constexpr void add(Lanes lanes, std::size_t position, typename Lanes::Pack term) const {
    if constexpr (wanted) kernels::write<Mode>(lanes, data_ + position, term);
  }

  /// A sink that takes any number of additions to an element.
  [[nodiscard]] CONSTGRAD_INLINE constexpr auto accumulating() const {
    if constexpr (Mode == Write::store) kernels::fill<S::size>(data_, T{0});
    return GradientSink<T, wanted ? Write::add : Write::skip, S>(data_);
  }

 private:
  T* data_;
};

namespace detail {

constexpr bool contains(OperandSet set, std::size_t operand) { return ((set >> operand) & 1U) != 0; }

constexpr OperandSet first_operands(std::size_t count) {
  return count < 64 ? constgrad::operands(count) - 1 : all_operands;
}

/// What a backward step needs of the forward one.
struct Reads {
  OperandSet operands = 0;
  bool result = false;
};

/// What an operation reads to compute the `wanted` gradients.
constexpr Reads reads_of(const OpTraits& traits, OperandSet wanted) {
  if (wanted == 0) return {};
  const OperandSet read = traits.reads_operands ? ~traits.unread_operands : 0;
  const OperandSet linear = traits.factors | traits.addends;
  if ((wanted & ~linear) != 0) return {read, traits.reads_result};
  const OperandSet factors = wanted & traits.factors;
  const OperandSet partners = factors == 0 ? 0 : traits.factors & ~(std::has_single_bit(factors) ? factors : 0);
  return {read & (~linear | partners), false};
}

/// Which gradients a backward step writes, and which of them for the first time.
struct Writes {
  OperandSet wanted = 0;
  OperandSet first = 0;
  bool guarded = false;  // A gradient of zero stays zero, whatever the slope.

  [[nodiscard]] constexpr Write mode(std::size_t operand) const {
    if (!contains(wanted, operand)) return Write::skip;
    return contains(first, operand) ? Write::store : Write::add;
  }
};

/// A product is a tensor operation that can join the elementwise tree that reads it. The two together are a layer.
enum class KernelKind : unsigned char { elementwise, tensor, product, layer };

/// A kernel's memory besides its operands and result.
template <class T>
struct Room {
  T* saved;                           // Kept from forward to backward.
  T* scratch;                         // For this call only.
  const RowWindow* window = nullptr;  // Null unless the step runs on a tile.
};

/// A kernel that needs little scratch has it on the stack, where compilers can keep it in registers.
constexpr std::size_t borrowed_scratch(std::size_t size) { return size > 1024 ? size : 0; }

template <class T, std::size_t Size>
class Scratch {
 public:
  CONSTGRAD_INLINE constexpr T* or_else([[maybe_unused]] T* borrowed) {
    return borrowed_scratch(Size) > 0 ? borrowed : own_;
  }

 private:
  static constexpr std::size_t own_size = Size == 0 || borrowed_scratch(Size) > 0 ? 1 : Size;
  alignas(own_size > 8 && cache_line > 1 ? cache_line : alignof(T)) T own_[own_size];
};

template <class Op>
inline constexpr OpTraits traits_of{};
template <class Op>
  requires requires { Op::traits; }
inline constexpr OpTraits traits_of<Op> = Op::traits;

template <class Op>
inline constexpr bool is_linear = (traits_of<Op>.factors | traits_of<Op>.addends) != 0;

/// An element type may be barred from some operations. A specialisation then names the mistake.
template <class Op, class... Elements>
struct Refusal {
  using type = void;
};

// A member named `shape`, template or not, makes the name ambiguous here.
struct NamesShape {
  int shape;
};
template <class Op>
struct ShapeClash : Op, NamesShape {};

template <class Op, class... Packs>
constexpr bool has_value_rule() {
  if constexpr (requires(Packs... x) { Op::value(x...); }) {
    return true;
  } else if constexpr (sizeof...(Packs) < 16) {
    return detail::has_value_rule<Op, simd::Pack<double, 1>, Packs...>();
  } else {
    return false;
  }
}

/// A final class cannot be a base, so it is asked for a value, which is slower to compile.
template <class Op>
concept Elementwise = (!std::is_final_v<Op> && requires { &ShapeClash<Op>::shape; }) ||
                      (std::is_final_v<Op> && detail::has_value_rule<Op, simd::Pack<double, 1>>());

/// The shape of an operation's result, or the mistake.
template <class Op, class... Shapes>
constexpr auto result_shape() {
  if constexpr (Elementwise<Op>) {
    return detail::broadcast(Shapes{}...);
  } else if constexpr (requires { Op::shape(Shapes{}...); }) {
    return decltype(Op::shape(Shapes{}...)){};
  } else {
    return mistake::Operands<Op, typename Shapes::template as<given>...>{};
  }
}

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
