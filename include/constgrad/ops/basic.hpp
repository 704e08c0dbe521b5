// The operations behind literals, results, `x[i]` and writes to parts.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/expr/builtins.hpp"
#include "constgrad/expr/parts.hpp"
#include "constgrad/graph/resize.hpp"
#include "constgrad/kernels/copy.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::op {

struct Copy {
  static constexpr std::string_view name = "copy";
  static constexpr OpTraits traits{.reads_operands = false, .reads_result = false, .accepts_integers = true};
  static constexpr auto value(auto x) { return x; }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return 1; }
};

/// A number repeated over a shape.
template <AnyShape Result>
struct Fill {
  static constexpr std::string_view name = "fill";
  static constexpr OpTraits traits{.differentiable = false, .accepts_integers = true};

  template <detail::TileCut Cut, detail::RowSplit>
  using InTile = Fill<detail::CutShape<Result, static_cast<int>(Cut.link), Cut>>;

  static constexpr Result shape(Shape<> /*number*/) { return {}; }
  static constexpr Axes axes(Shape<> /*number*/) { return Axes::leading(Result::rank, 0); }
  static constexpr void forward(auto y, auto x) { kernels::fill<Result::size>(y.data(), x[0]); }
};

/// x[index]. The index is a literal operand, so a loop over it needs one kernel.
struct Select {
  static constexpr std::string_view name = "select";
  static constexpr OpTraits traits{.reads_result = false,
                                   .accepts_integers = true,
                                   .unread_operands = operands(0),
                                   .addends = operands(0),
                                   .takes_key = true};

  template <class S>
  static constexpr auto shape(S /*x*/, Shape<> /*index*/) {
    if constexpr (S::rank == 0) {
      return detail::AxisMistake<S, 0>{};
    } else {
      return detail::Replaced<S, 0>{};
    }
  }
  template <class S>
  static constexpr Axes axes(S /*x*/, Shape<> /*index*/) {
    Axes rule;
    for (int axis = 1; axis < static_cast<int>(S::rank); ++axis) rule.keep(axis - 1, {axis});
    return rule;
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

/// [Blocks, Size], [Blocks, Count] -> [Blocks, Size]: the whole, with the part placed in it from a literal position on.
template <detail::Placement Where>
struct Overwrite {
  static constexpr std::string_view name = "overwrite";
  static constexpr OpTraits traits{.reads_result = false,
                                   .accepts_integers = true,
                                   .unread_operands = operands(0, 1),
                                   .fixed_operands = operands(2),
                                   .addends = operands(0, 1),
                                   .chooses = true};

  static constexpr auto shape(auto whole, auto /*part*/, Shape<> /*first*/) { return whole; }
  static constexpr Axes axes(auto... /*shapes*/) { return Axes::leading(1, operands(0, 1)); }

  template <class Y, class Part>
  static constexpr void forward(Y y, auto whole, Part part, auto first) {
    using T = typename Y::value_type;
    constexpr std::size_t size = Y::size();
    if constexpr (size <= 16) {
      // One by one, so that a run of writes to a small tensor stays in registers.
      CONSTGRAD_UNROLL
      for (std::size_t i = 0; i < size; ++i) y[i] = static_cast<T>(whole[i]);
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

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::op
