// Reading and writing parts of a value or a tensor: `x[i]`, and what `slice` stands on.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/core/tensor_part.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/kernels/copy.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// One block of a part, as a copy from the whole to the part.
template <Placement Where>
inline constexpr kernels::Block runs_of{Where.runs, Where.run, Where.run_stride};

/// Calls `body(position in the whole, position in the part)` for each block of a part of `Count` elements.
template <Placement Where, std::size_t Count>
CONSTGRAD_INLINE constexpr void for_each_block_of(std::size_t first, auto body) {
  constexpr std::size_t block = Where.runs * Where.run;
  constexpr std::size_t stride = Where.block_stride;
  kernels::repeat<Count / block>([&](std::size_t n) { body(first + (n * stride), n * block); });
}

/// A position is stored in the function's number type, which holds every whole number up to this.
template <class T>
inline constexpr std::size_t exact_positions = std::is_same_v<WithoutProbe<T>, double> ? ~std::size_t{0} : 1U << 24U;

template <class T, std::size_t Size, std::size_t Count, Placement Where>
constexpr Source overwritten(const Source& whole, const Source& part, std::size_t first) {
  Tape* const tape = whole.tape != nullptr ? whole.tape : part.tape;
  if (tape == nullptr) {
    Source result = whole;
    for (std::size_t i = 0; i < Count; ++i) result.patch(first + Where.at(i), part.number_at(i));
    return result;
  }
  if (first > exact_positions<T>) tape->note_bad_index(first, exact_positions<T>);
  const std::size_t operands[]{Value<T, Size>(whole).placed_on(*tape).slot, Value<T, Count>(part).placed_on(*tape).slot,
                               Value<T>(first).placed_on(*tape).slot};
  // If the part has a block in each block of the whole, those make an axis that the step keeps.
  constexpr std::size_t in_part = Count / (Where.runs * Where.run);
  constexpr std::size_t blocks = in_part * Where.block_stride == Size ? in_part : 1;
  using Tree = Node<op::Overwrite<Where>, Leaf<T, blocks, Size / blocks>, Leaf<T, blocks, Count / blocks>, Leaf<T>>;
  return {tape, tape->add_step(Enrolled<Tree>::info, operands)};
}

/// A variable, a writable part of a value, or a view of writable memory. `X` is what a forwarding reference deduces.
template <class X>
concept HasWritableParts = requires(X&& x) { static_cast<X&&>(x).as_origin(0, nullptr); } ||
                           (Data<std::remove_cvref_t<X>> && requires(X&& x) { static_cast<X&&>(x)[0] = 0; });

/// The part of `x` that `take(x)` gives, whose elements lie at `Where` from `first` on. If `x` is writable, so is it.
template <Placement Where, class X, class Take>
constexpr decltype(auto) part_of(X&& x, [[maybe_unused]] std::size_t first, Take take) {
  using Part = decltype(take(std::as_const(x)));
  if constexpr (Traced<Part>) {
    const auto source = [&] {
      if (x.tape() != nullptr) return take(std::as_const(x)).source();
      const Source whole = x.traced().source();
      Source part{.literal = whole.literal};
      for (std::size_t i = 0; whole.patch_count > 0 && i < Part::size(); ++i)
        part.patch(i, whole.number_at(first + Where.at(i)));
      return part;
    };
    if constexpr (HasWritableParts<X>) {
      const Origin origin = static_cast<X&&>(x).as_origin(
          first, &detail::overwritten<typename Part::value_type, ShapeOf<X>::size, Part::size(), Where>);
      return std::add_const_t<Part>(source(), origin);
    } else {
      return Part(source());
    }
  } else if constexpr (Data<Part> && HasWritableParts<X>) {
    using Writable = const typename Part::Shape::template of<TensorPart, typename Part::value_type>;
    const auto read = [&](auto* copy) CONSTGRAD_FLATTEN {
      detail::for_each_block_of<Where, Part::size()>(first, [&](std::size_t in_whole, std::size_t in_part) {
        kernels::copy<typename Part::value_type, runs_of<Where>>(copy + in_part, x.data() + in_whole);
      });
    };
    if constexpr (requires { static_cast<X&&>(x).locator(); }) {
      return Writable({nullptr, Where, first, static_cast<X&&>(x).locator()}, read);
    } else {
      return Writable({x.data(), Where, first}, read);
    }
  } else if constexpr (std::is_arithmetic_v<Part> && HasWritableParts<X>) {
    return static_cast<X&&>(x)[first];
  } else {
    return take(std::as_const(x));
  }
}

/// Not constexpr. Without a tape there is nowhere to note the flaw.
void an_index_is_out_of_bounds();

template <class X>
constexpr decltype(auto) select_row(X&& x, std::size_t index) {
  constexpr std::size_t extent = ShapeOf<X>::extent(0);
  constexpr std::size_t row = ShapeOf<X>::size / extent;
  constexpr std::size_t limit = kernels::smaller(extent, exact_positions<ElementOf<std::remove_cvref_t<X>>>);
  if (index >= limit) {
    if (x.tape() == nullptr) detail::an_index_is_out_of_bounds();
    x.tape()->note_bad_index(index, limit);
  }
  return detail::part_of<Placement{row}>(static_cast<X&&>(x), index * row, [index](const auto& whole) {
    return constgrad::apply<op::Select>(whole, index);
  });
}

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
