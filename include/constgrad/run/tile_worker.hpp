// What one worker does with a tiled graph. The executors differ only in who the workers are.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "constgrad/graph/tile.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/run/program.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A worker's memory is its share of the totals, a second buffer for long sums, and the values of one tile. After each
/// phase, the first worker's share holds the totals.
template <class G, class Asked, bool HasManyRows>
class TileWorker {
  using T = typename G::Number;
  using Code = Program<G, Asked>;

 public:
  static constexpr const auto& plan = Code::plan;
  static constexpr std::size_t phases = Code::phases;
  static constexpr std::size_t tile_rows = G::tile_rows;
  static constexpr std::size_t tile_start = plan.totals_size * (HasManyRows ? 2 : 1);
  static constexpr std::size_t size = tile_start + plan.tile_size;

  /// Tile `index` of those that cover a batch.
  static constexpr RowWindow window_at(std::size_t index, RowWindow batch) {
    const std::size_t end = (index + 1) * tile_rows;
    batch.repeated = end > batch.rows ? end - batch.rows : 0;
    batch.first = (index * tile_rows) - batch.repeated;
    return batch;
  }

  /// Calls `body(Constant<phase>)` for each phase.
  template <class Body>
  CONSTGRAD_INLINE static constexpr void for_each_phase(Body body) {
    [&]<std::size_t... Phase>(std::index_sequence<Phase...>)
        CONSTGRAD_LAMBDA { (body(kernels::Constant<Phase>{}), ...); }(std::make_index_sequence<phases>{});
  }

  /// Makes a worker's share of the totals empty.
  CONSTGRAD_INLINE static constexpr void start(T* own) {
    kernels::fill<tile_start>(own, T{0});
    for_each_phase([&]<std::size_t Phase>(kernels::Constant<Phase>) {
      constexpr Totals totals = plan.totals[Phase];
      if constexpr (totals.maxima > 0)
        kernels::fill<totals.maxima>(own + totals.peaks(), -simd::positive_infinity<T>());
    });
  }

  /// Runs a stage that is not a phase.
  template <std::size_t Stage, class Frame>
  CONSTGRAD_INLINE static constexpr void run_once(Frame& frame) {
    Code::template run_stage<Stage>(frame);
  }

  /// Runs a phase on the tiles from `first` to `end`. `frame_at(tile, window)` gives a frame with its inputs.
  template <std::size_t Phase, class FrameAt>
  CONSTGRAD_INLINE static constexpr void run_tiles(T* own, std::size_t first, std::size_t end, RowWindow batch,
                                                   FrameAt frame_at) {
    constexpr Totals totals = plan.totals[Phase];
    constexpr kernels::Block sums{1, totals.sums};
    constexpr std::size_t group = kernels::divide_up(2048, tile_rows);
    constexpr std::size_t second = plan.totals_size;
    for (std::size_t tile = first; tile < end; ++tile) {
      const RowWindow window = window_at(tile, batch);
      auto&& frame = frame_at(tile, window);
      frame.tiles.partials = own;
      frame.tiles.tile = own + tile_start;
      frame.tiles.window = &window;
      Code::template run_stage<(2 * Phase) + 1>(frame);
      // The sums go in groups, so that their rounding error does not grow with the rows.
      if (HasManyRows && (tile + 1 - first) % group == 0) {
        kernels::copy<T, sums, Write::add>(own + second + totals.start, own + totals.start);
        kernels::fill<totals.sums>(own + totals.start, T{0});
      }
    }
    if (HasManyRows && end - first >= group)
      kernels::copy<T, sums, Write::add>(own + totals.start, own + second + totals.start);
  }

  /// Where the gradient of each of the first `Count` inputs is among the totals; null if it has none.
  template <std::size_t Count>
  CONSTGRAD_INLINE static constexpr std::array<T*, Count> gradients(T* totals) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) CONSTGRAD_LAMBDA {
      return std::array<T*, Count>{gradient_at<plan.gradient(I)>(totals)...};
    }(std::make_index_sequence<Count>{});
  }

 private:
  template <Place Where>
  CONSTGRAD_INLINE static constexpr T* gradient_at(T* totals) {
    return Where.space == Place::Space::total ? totals + Where.index : nullptr;
  }
};

/// A sum over this many rows is taken in groups.
inline constexpr std::size_t many_rows = 4096;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
