// The steps that the tile pass adds at the edges of a phase.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/expr/builtins.hpp"
#include "constgrad/expr/operation.hpp"
#include "constgrad/kernels/copy.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::op {

/// x with the rows that an earlier tile has covered left out of the reduction that follows.
template <detail::RowSplit Split, AxisFate Fate>
struct FreshRows {
  static constexpr std::string_view name = "fresh_rows";
  static constexpr OpTraits traits{
      .reads_operands = false, .reads_result = false, .writes_once = true, .addends = operands(0)};
  static constexpr bool takes_room = true;

  static constexpr auto shape(auto x) { return x; }

  template <class Y, class T>
  static constexpr void forward(Y y, detail::Room<T> room, auto x) {
    masked<Y::size()>(y.data(), x.data(), *room.window,
                      Fate == AxisFate::maximum ? -simd::positive_infinity<T>() : T{0});
  }

  template <class Y, class T, class Sink>
  static constexpr void backward(Y dy, Y /*y*/, detail::Room<T> room, auto /*x*/, Sink dx) {
    if constexpr (Sink::mode == Write::store) {
      masked<Y::size()>(dx.data(), dy.data(), *room.window, T{0});
    } else {
      for (std::size_t start = 0; start < Y::size(); start += run) {
        for (std::size_t i = start + (room.window->repeated * stride); i < start + run; ++i) dx.add(i, dy[i]);
      }
    }
  }

 private:
  static constexpr std::size_t stride = Split.stride;
  static constexpr std::size_t run = Split.rows * stride;

  template <std::size_t Size, class T>
  CONSTGRAD_INLINE static constexpr void masked(T* y, const auto* x, const detail::RowWindow& window, T nothing) {
    kernels::copy<T, kernels::Block{1, Size}>(y, x);
    for (std::size_t start = 0; window.repeated > 0 && start < Size; start += run) {
      for (std::size_t i = 0; i < window.repeated * stride; ++i) y[start + i] = nothing;
    }
  }
};

/// Copies a tile's fresh rows to their place in the result, which is the whole batch's.
template <detail::RowSplit Split>
struct PlaceRows {
  static constexpr std::string_view name = "place_rows";
  static constexpr OpTraits traits{.differentiable = false, .accepts_integers = true};
  static constexpr bool takes_room = true;

  static constexpr auto shape(auto x) { return x; }

  template <class Y, class T>
  static constexpr void forward(Y y, detail::Room<T> room, auto x) {
    constexpr std::size_t stride = Split.stride;
    constexpr std::size_t run = Split.rows * stride;
    const detail::RowWindow& window = *room.window;
    for (std::size_t block = 0; block < Y::size() / run; ++block) {
      const std::size_t start = ((block * window.rows) + window.first) * stride;
      if (window.repeated == 0) {
        kernels::copy<T, kernels::Block{1, run}>(y.data() + start, &x[block * run]);
      } else {
        for (std::size_t i = window.repeated * stride; i < run; ++i) y.data()[start + i] = x[(block * run) + i];
      }
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::op
