// Reading and writing parts of a value or a tensor: `x[i]`, and what `slice` stands on.
#pragma once

#include <cstddef>
#include <string_view>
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

}  // namespace detail

namespace op {

/// x[index]. The index is a literal operand, so a loop over it needs one kernel.
struct Select {
  static constexpr std::string_view name = "select";
  static constexpr OpTraits traits{.reads_result = false, .accepts_integers = true, .unread_operands = 1, .addends = 1};

  template <class S>
  static constexpr auto shape(S /*x*/, Shape<> /*index*/) {
    if constexpr (S::rank == 0) {
      return detail::AxisMistake<S, 0>{};
    } else {
      return detail::Replaced<S, 0>{};
    }
  }
  template <class Y>
  static constexpr void forward(Y y, auto x, auto index) {
    kernels::copy<typename Y::value_type, kernels::Block{1, Y::size()}>(
        y.data(), x.data() + (static_cast<std::size_t>(index[0]) * Y::size()));
  }
  template <class Y>
  static constexpr void backward(Y dy, Y /*y*/, auto /*x*/, auto index, auto dx, auto /*none*/) {
    kernels::copy<typename Y::value_type, kernels::Block{1, Y::size()}, Write::add>(
        dx.data() + (static_cast<std::size_t>(index[0]) * Y::size()), dy.data());
  }
};

/// [Size], [Count] -> [Size]: the whole, with the part placed in it from a literal position on.
template <detail::Placement Where>
struct Overwrite {
  static constexpr std::string_view name = "overwrite";
  static constexpr OpTraits traits{.reads_result = false,
                                   .accepts_integers = true,
                                   .unread_operands = 3,
                                   .fixed_operands = 4,
                                   .addends = 3,
                                   .chooses = true};

  static constexpr auto shape(auto whole, auto /*part*/, Shape<> /*first*/) { return whole; }

  template <class Y, class Part>
  static constexpr void forward(Y y, auto whole, Part part, auto first) {
    using T = typename Y::value_type;
    if constexpr (Y::size() <= 16) {
      // One by one, so that a run of writes to a small tensor stays in registers.
      CONSTGRAD_UNROLL
      for (std::size_t i = 0; i < Y::size(); ++i) y[i] = static_cast<T>(whole[i]);
    } else {
      kernels::copy<T, kernels::Block{1, Y::size()}>(y.data(), whole.data());
    }
    detail::for_each_block_of<Where, Part::size()>(
        static_cast<std::size_t>(first[0]), [&](std::size_t in_whole, std::size_t in_part) {
          kernels::copy<T, detail::runs_of<Where>.reversed()>(&y[in_whole], &part[in_part]);
        });
  }

  template <class Y, class Part, class WholeSink, class PartSink>
  static constexpr void backward(Y dy, Y /*y*/, auto /*whole*/, Part /*part*/, auto first,
                                 [[maybe_unused]] WholeSink dwhole, [[maybe_unused]] PartSink dpart, auto /*none*/) {
    using T = typename Y::value_type;
    if constexpr (WholeSink::wanted) {
      constexpr std::size_t run = Where.run;
      std::size_t next = 0;
      const auto add_until = [&](std::size_t end) {
        for (; next < end; ++next) dwhole.add(next, dy[next]);
      };
      for (std::size_t i = 0; i < Part::size(); i += run, next += run)
        add_until(static_cast<std::size_t>(first[0]) + detail::Placement{Where}.at(i));
      add_until(Y::size());
    }
    if constexpr (PartSink::wanted) {
      detail::for_each_block_of<Where, Part::size()>(
          static_cast<std::size_t>(first[0]), [&](std::size_t in_whole, std::size_t in_part) {
            kernels::copy<T, detail::runs_of<Where>, Write::add>(dpart.data() + in_part, &dy[in_whole]);
          });
    }
  }
};

}  // namespace op

namespace detail {

/// A position is stored in the function's number type, which holds every whole number up to this.
template <class T>
inline constexpr std::size_t exact_positions = std::is_same_v<Plain<T>, double> ? ~std::size_t{0} : 1U << 24U;

template <class T, std::size_t Size, std::size_t Count, Placement Where>
constexpr Source overwritten(const Source& whole, const Source& part, std::size_t first) {
  Tape* const tape = whole.tape != nullptr ? whole.tape : part.tape;
  if (tape == nullptr) {
    Source result = whole;
    for (std::size_t i = 0; i < Count; ++i) result.patch(first + Where.at(i), part.number_at(i));
    return result;
  }
  if (first > exact_positions<T>) tape->note_flaw(Flaw::index_bounds, first, exact_positions<T>);
  const std::size_t operands[]{Value<T, Size>(whole).placed_on(*tape).slot, Value<T, Count>(part).placed_on(*tape).slot,
                               Value<T>(first).placed_on(*tape).slot};
  return {tape,
          tape->add_step(Enrolled<Node<op::Overwrite<Where>, Leaf<T, Size>, Leaf<T, Count>, Leaf<T>>>::info, operands)};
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
    x.tape()->note_flaw(Flaw::index_bounds, index, limit);
  }
  return detail::part_of<Placement{row}>(static_cast<X&&>(x), index * row, [index](const auto& whole) {
    return constgrad::apply<op::Select>(whole, index);
  });
}

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
