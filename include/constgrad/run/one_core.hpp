// The executor of a plain call: on the calling thread, in tiles if the batch is too large for the cache.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/graph/tile_size.hpp"
#include "constgrad/run/tile_worker.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class G, class Asked>
struct RunWhole {
  static constexpr bool is_tiled = false;
  static constexpr std::size_t workspace_size = Program<G, Asked>::plan.workspace_size;

  template <class Frame>
  CONSTGRAD_INLINE static constexpr void run(Frame& frame) {
    Program<G, Asked>::run(frame);
  }
};

/// The workspace holds that of the program, one worker's memory, and what each tile keeps between phases.
template <class Rows, std::size_t TileRows, class Asked>
class RunInTiles {
  using G = TiledAsTraced<Rows, TileRows>;
  using T = typename G::Number;
  static constexpr std::size_t rows = Rows::map.rows;
  static constexpr std::size_t tiles = kernels::divide_up(rows, TileRows);
  using Worker = TileWorker<G, Ask<Asked::request.arguments>, (rows > many_rows)>;
  static constexpr std::size_t worker_start = detail::round_up(Worker::plan.workspace_size, line_of<T>);
  static constexpr std::size_t kept_size = Worker::plan.kept_size;

 public:
  static constexpr bool is_tiled = true;
  static constexpr std::size_t workspace_size = worker_start + Worker::size + (tiles * kept_size);

  /// Leaves the gradients in the workspace, and returns the addresses of the first `Count`.
  template <std::size_t Count, class Frame>
  CONSTGRAD_INLINE static constexpr std::array<T*, Count> run_for_gradients(Frame& frame) {
    T* const own = frame.workspace + worker_start;
    frame.tiles.totals = frame.tiles.partials = own;
    Worker::start(own);
    Worker::for_each_phase([&]<std::size_t Phase>(kernels::Constant<Phase>) CONSTGRAD_LAMBDA {
      Worker::template run_once<2 * Phase>(frame);
      Worker::template run_tiles<Phase>(own, 0, tiles, {.rows = rows},
                                        [&](std::size_t tile, const RowWindow& window) -> Frame& {
                                          frame.tiles.kept = own + Worker::size + (tile * kept_size);
                                          frame.tiles.input_row = window.first;
                                          return frame;
                                        });
      frame.tiles.window = nullptr;
    });
    Worker::template run_once<2 * Worker::phases>(frame);
    return Worker::template gradients<Count>(own);
  }

  template <class Frame>
  CONSTGRAD_INLINE static constexpr void run(Frame& frame) {
    constexpr std::size_t count = Asked::request.arguments == 0 ? 0 : G::graph.size.inputs;
    deliver(frame, run_for_gradients<count>(frame), std::make_index_sequence<count>{});
  }

 private:
  template <std::size_t Size, bool Wanted>
  CONSTGRAD_INLINE static constexpr bool deliver([[maybe_unused]] T* to, [[maybe_unused]] const T* from) {
    if constexpr (Wanted) {
      if (from != nullptr)
        kernels::copy<T, kernels::Block{1, Size}, Asked::request.accumulate ? Write::add : Write::store>(to, from);
      if (from == nullptr && !Asked::request.accumulate) kernels::fill<Size>(to, T{0});
    }
    return true;
  }

  template <class Frame, std::size_t... I>
  CONSTGRAD_INLINE static constexpr void deliver([[maybe_unused]] const Frame& frame,
                                                 [[maybe_unused]] const std::array<T*, sizeof...(I)>& from,
                                                 std::index_sequence<I...> /*inputs*/) {
    // A list, because clang limits a fold to 256 terms.
    [[maybe_unused]] const bool done[]{
        true, deliver<G::graph.slot_table[I].size, Asked::request.wants(G::graph.slot_table[I], I)>(frame.gradients[I],
                                                                                                    from[I])...};
  }
};

/// A gradient of the rows themselves is as large as the batch, so tiles would save little.
template <class Rows>
constexpr bool wants_split_input(Request request) {
  for (std::size_t i = 0; i != Rows::Whole::graph.size.inputs; ++i) {
    if (Rows::map.strides[i] != 0 && request.wants(Rows::Whole::graph.slot_table[i], i)) return true;
  }
  return false;
}

template <class G, class Asked>
constexpr auto choose_executor() {
  constexpr bool backward = Asked::request.arguments != 0;
  using Rows = WithRows<G, RowSource::largest_argument>;
  if constexpr (excess_of<G, backward> < 2) {
    return std::type_identity<RunWhole<G, Asked>>{};
  } else if constexpr (!Rows::map.splits || detail::wants_split_input<Rows>(Asked::request)) {
    return std::type_identity<RunWhole<G, Asked>>{};
  } else {
    constexpr std::size_t rows = detail::rows_for_cache<Rows, backward>();
    return std::type_identity<
        std::conditional_t<(rows < Rows::map.rows), RunInTiles<Rows, rows, Asked>, RunWhole<G, Asked>>>{};
  }
}

/// Has a `workspace_size`, and `run(frame)`.
template <class G, class Asked = Ask<>>
using OnOneCore = typename decltype(detail::choose_executor<G, Asked>())::type;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
