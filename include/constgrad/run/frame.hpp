// The memory of one call: all that a program knows at run time.
#pragma once

#include <array>
#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <cstddef>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/window.hpp"
#include "constgrad/graph/lay_out.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The inputs of a call from outside: an address for each real tensor, and one for each integer argument.
template <class T, std::size_t Count, class... Integers>
struct ArgumentInputs {
  static constexpr std::size_t count = Count;
  std::array<const T*, Count> reals;
  boost::hana::basic_tuple<Integers...> integers;

  template <Place Where>
  [[nodiscard]] CONSTGRAD_INLINE constexpr const auto* at() const {
    if constexpr (Where.space == Place::Space::input) {
      return reals[Where.index];
    } else {
      return boost::hana::at_c<Where.argument>(integers);
    }
  }
};

/// The inputs of a program that runs as one step of another: that step's operands.
template <class... Pointers>
struct OperandInputs {
  static constexpr std::size_t count = sizeof...(Pointers);
  boost::hana::basic_tuple<Pointers...> operands;

  template <Place Where>
  [[nodiscard]] CONSTGRAD_INLINE constexpr const auto* at() const {
    return boost::hana::at_c<Where.index>(operands);
  }
};

/// What a program with phases has besides its workspace. `Place::Space` says what each is for.
template <class T>
struct TileMemory {
  T* totals = nullptr;
  T* partials = nullptr;
  T* tile = nullptr;
  T* kept = nullptr;
  const T* row_counts = nullptr;
  const RowWindow* window = nullptr;
  std::size_t input_row = 0;  // Where the tile starts in the inputs.
};

template <class T, std::size_t Results, class Inputs>
struct Frame {
  T* workspace;
  std::array<T*, Results> results;
  Inputs inputs;
  std::array<T*, Inputs::count> gradients{};
  const T* seed = nullptr;  // The gradient of the result.
  const T* constants = nullptr;
  TileMemory<T> tiles{};

  /// Says where the gradients of the first inputs go.
  template <std::size_t Count>
  CONSTGRAD_INLINE constexpr void send_gradients_to(const std::array<T*, Count>& addresses) {
    CONSTGRAD_UNROLL
    for (std::size_t i = 0; i != Count; ++i) gradients[i] = addresses[i];
  }

  template <Place Where>
  [[nodiscard]] CONSTGRAD_INLINE constexpr T* writable() const {
    if constexpr (Where.space == Place::Space::workspace) return workspace + Where.index;
    if constexpr (Where.space == Place::Space::input_gradient) return gradients[Where.index];
    if constexpr (Where.space == Place::Space::result) return results[Where.index];
    if constexpr (Where.space == Place::Space::tile) return tiles.tile + Where.index;
    if constexpr (Where.space == Place::Space::kept) return tiles.kept + Where.index;
    if constexpr (Where.space == Place::Space::total) return tiles.totals + Where.index;
    if constexpr (Where.space == Place::Space::partial) return tiles.partials + Where.index;
    return nullptr;
  }

  template <Place Where>
  [[nodiscard]] CONSTGRAD_INLINE constexpr const auto* readable() const {
    if constexpr (Where.row_stride != 0) {
      return inputs.template at<Where>() + (tiles.input_row * Where.row_stride);
    } else if constexpr (Where.space == Place::Space::input || Where.space == Place::Space::integer_input) {
      return inputs.template at<Where>();
    } else if constexpr (Where.space == Place::Space::constant) {
      return constants + Where.index;
    } else if constexpr (Where.space == Place::Space::row_count) {
      return tiles.row_counts + Where.index;
    } else if constexpr (Where.space == Place::Space::seed) {
      return seed;
    } else {
      return writable<Where>();
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
