// How many rows a tile has. Like every size, that does not depend on the processor.
#pragma once

#include <bit>
#include <cstddef>
#include <utility>

#include "constgrad/graph/follow_rows.hpp"
#include "constgrad/kernels/loops.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// What a tile's values should take: half of a small second-level cache.
inline constexpr std::size_t tile_bytes = 256 << 10;

/// With fewer uses of each weight in one product, loading the weights costs more than multiplying by them.
inline constexpr std::size_t uses_of_a_weight = 64;

/// How many times the values of a whole batch exceed what a tile should hold. Large weights pass through the cache once
/// for each tile, so then a tile is larger too.
template <TapeSize Capacity>
constexpr std::size_t cache_excess(const Graph<Capacity>& graph, bool backward, std::size_t number_bytes) {
  if (graph.slot_table[detail::largest_batch(graph)].length <= 1) return 0;
  std::size_t all = 0;
  std::size_t largest = 0;
  std::size_t weights = 0;
  for (std::size_t i = 0; i + 1 < graph.size.steps; ++i) {
    const std::size_t size = graph.slot_table[graph.steps[i].result].size + graph.steps[i].kernel->saved_size;
    all += size;
    if (size > largest) largest = size;
  }
  if (all * number_bytes <= tile_bytes) return 0;

  bool counted[Capacity.inputs + 1]{};
  for (std::size_t i = 0; i != graph.size.steps; ++i) {
    const Step& step = graph.steps[i];
    for (std::size_t k = 0; step.kernel->multiply_adds > 0 && k < step.kernel->operands; ++k) {
      const std::size_t slot = graph.operands[step.first_operand + k];
      if (slot < Capacity.inputs && graph.slot_table[slot].length == 0 && !std::exchange(counted[slot], true))
        weights += graph.slot_table[slot].size;
    }
  }
  // Without backward, a value is dropped soon after it is made.
  const std::size_t values = backward || all < 2 * largest ? all : 2 * largest;
  const std::size_t budget = tile_bytes / number_bytes;
  return values / (2 * weights > budget ? 2 * weights : budget);
}

/// The fewest rows with which the products use each weight often enough, on average over their work.
template <TapeSize Capacity>
constexpr std::size_t fewest_rows(const Graph<Capacity>& graph, const RowMap<Capacity>& map) {
  double work = 0;
  double loads = 0;
  for (std::size_t i = 0; i != graph.size.steps; ++i) {
    const Step& step = graph.steps[i];
    if (map.fates[i] == AxisFate::absent || step.kernel->multiply_adds == 0) continue;
    std::size_t k = 0;
    while (k + 1 < step.kernel->operands && map.strides[graph.operands[step.first_operand + k]] == 0) ++k;
    const ValueType& x = step.kernel->types[k];
    const std::size_t vectors = x.rank < 2 ? x.size : x.size / x.sizes[x.rank - 1];
    work += static_cast<double>(step.kernel->multiply_adds);
    loads +=
        static_cast<double>(step.kernel->multiply_adds) * static_cast<double>(map.rows) / static_cast<double>(vectors);
  }
  const auto rows = work == 0 ? 0 : static_cast<std::size_t>(uses_of_a_weight * loads / work);
  return rows < 1 ? 1 : rows;
}

/// The rows of each of about `tiles` tiles that cover a batch. A number of tiles that divides it is preferred.
constexpr std::size_t rows_in_tiles(std::size_t rows, std::size_t tiles) {
  tiles = tiles < 1 ? 1 : kernels::smaller(tiles, rows);
  for (std::size_t change = 0; 3 * change <= tiles && change <= 256; ++change) {
    if (rows % (tiles - change) == 0) return rows / (tiles - change);
    if (rows % (tiles + change) == 0) return rows / (tiles + change);
  }
  return kernels::divide_up(rows, tiles);
}

template <class G, bool Backward>
inline constexpr std::size_t excess_of = detail::cache_excess(G::graph, Backward, sizeof(typename G::Number));

/// The rows of a tile that suits the cache, which may be all of them.
template <class Rows, bool Backward = true>
constexpr std::size_t rows_for_cache() {
  constexpr std::size_t rows = Rows::map.rows;
  constexpr std::size_t most_tiles = rows / detail::fewest_rows(Rows::Whole::graph, Rows::map);
  return detail::rows_in_tiles(rows, kernels::smaller(excess_of<typename Rows::Whole, Backward>, most_tiles));
}

/// The same for a team, which needs at least two tiles, and can use up to 64 that are worth their weights.
template <class Rows>
constexpr std::size_t rows_for_team() {
  constexpr std::size_t worthwhile = Rows::map.rows / detail::fewest_rows(Rows::Whole::graph, Rows::map);
  constexpr std::size_t tiles = std::bit_floor(worthwhile < 2 ? 2 : kernels::smaller(worthwhile, 64));
  return kernels::smaller(kernels::divide_up(Rows::map.rows, tiles), detail::rows_for_cache<Rows>());
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
