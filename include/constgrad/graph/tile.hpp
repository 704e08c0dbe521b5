// The pass that turns the graph of a whole batch into that of one tile of its rows.
//
// The function is not traced again: each step's tree is resized. So what the function computed from its shapes, such as
// the divisor of a mean, stays that of the whole batch.
#pragma once

#include <cstddef>
#include <tuple>
#include <utility>

#include "constgrad/expr/builtins.hpp"
#include "constgrad/graph/follow_rows.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

enum class TileKind : unsigned char {
  exact,        // The tiles divide the batch.
  overlapping,  // The last tile may repeat rows.
  inner         // The graph is part of a step of another, whose operands and result are already a tile's.
};

/// The kernels that stand for one step in a tile.
struct TileKernels {
  const KernelInfo* own;
  const KernelInfo* masks = nullptr;     // Before a reduction, it leaves out repeated rows of the operand `masked`.
  const KernelInfo* delivers = nullptr;  // It brings a result of the graph from a tile or a total to the caller.
  std::size_t masked = 0;
};

template <TapeSize Capacity>
constexpr bool is_result(const Graph<Capacity>& graph, std::size_t slot) {
  for (std::size_t i = 0; i != graph.size.results; ++i) {
    if (graph.results[i] == slot) return true;
  }
  return false;
}

template <std::size_t Operand, class... Leaves>
std::tuple_element_t<Operand, std::tuple<Leaves...>> leaf_at(List<Leaves...>);

template <const KernelInfo* Whole, AxisFate Fate, TileCut Cut, bool Masks, bool Delivers>
constexpr TileKernels tile_kernels() {
  if constexpr (Fate == AxisFate::absent) {
    return {Whole};
  } else {
    using Tree = Resized<TreeOf<Whole>, Cut>;
    constexpr const Axes::Link& link = axes_of<TreeOf<Whole>>[Cut.link];
    TileKernels kernels{Enrolled<Tree>::info};
    if constexpr (Masks && Fate != AxisFate::kept) {
      constexpr std::size_t masked = link.first_operand();
      constexpr RowSplit split{Cut.to,
                               Cut.within * Whole->types[masked].inner(static_cast<std::size_t>(link.of(masked)))};
      using Terms = decltype(detail::leaf_at<masked>(typename Tree::Leaves{}));
      kernels.masks = Enrolled<Node<op::FreshRows<split, Fate>, Terms>>::info;
      kernels.masked = masked;
    }
    if constexpr (Delivers && Fate == AxisFate::kept) {
      constexpr RowSplit split{Cut.to, Cut.within * Whole->result().inner(static_cast<std::size_t>(link.result))};
      kernels.delivers = Enrolled<Node<op::PlaceRows<split>, LeafOf<Tree>>>::info;
    } else if constexpr (Delivers) {
      kernels.delivers = Enrolled<Node<op::Copy, LeafOf<Tree>>>::info;
    }
    return kernels;
  }
}

/// Room for the steps that the pass adds, each of which has one operand.
template <TapeSize Capacity>
constexpr TapeSize tiled_capacity(const Graph<Capacity>& whole, const RowMap<Capacity>& map) {
  std::size_t added = whole.size.results;
  for (std::size_t i = 0; i != whole.size.steps; ++i) added += map.fates[i] > AxisFate::kept ? 1 : 0;
  return {Capacity.inputs,           Capacity.slot_count + added, whole.size.steps + added,
          Capacity.operands + added, Capacity.constants,          whole.size.results};
}

template <TapeSize Room, TapeSize Capacity>
constexpr Graph<Room> tile(const Graph<Capacity>& whole, const RowMap<Capacity>& map, std::size_t rows, TileKind kind,
                           const TileKernels* kernels) {
  Graph<Room> graph{};
  graph.size = whole.size;
  graph.clear_steps();
  for (std::size_t i = 0; i != Capacity.constants; ++i) graph.constants[i] = whole.constants[i];
  for (std::size_t i = 0; i != whole.size.results; ++i) graph.results[i] = whole.results[i];
  for (std::size_t i = 0; i != Capacity.slot_count; ++i) {
    Slot& slot = graph.slot_table[i];
    slot = whole.slot_table[i];
    slot.row_stride = map.strides[i];
    if (slot.row_stride != 0) slot.size = slot.size / map.rows * rows;
  }
  const auto add_step = [&](const KernelInfo* kernel, std::size_t operand, AxisFate fate, std::size_t row_stride) {
    graph.slot_table[graph.size.slot_count] = {Slot::Kind::result, false, kernel->result().size, 0, 0, false,
                                               row_stride};
    *graph.append(kernel, graph.size.slot_count, fate) = operand;
    return graph.size.slot_count++;
  };

  for (std::size_t i = 0; i != whole.size.steps; ++i) {
    const Step& step = whole.steps[i];
    const std::size_t* const from = whole.operands + step.first_operand;
    const AxisFate fate = map.fates[i];
    std::size_t terms = from[kernels[i].masked];
    if (kind == TileKind::overlapping && fate > AxisFate::kept)
      terms = add_step(kernels[i].masks, terms, AxisFate::kept, map.strides[terms]);
    std::size_t* const operands = graph.append(kernels[i].own, step.result, fate);
    for (std::size_t k = 0; k < step.kernel->operands; ++k) operands[k] = k == kernels[i].masked ? terms : from[k];

    for (std::size_t n = 0; kind != TileKind::inner && fate != AxisFate::absent && n != whole.size.results; ++n) {
      if (whole.results[n] == step.result)
        graph.results[n] =
            add_step(kernels[i].delivers, step.result, fate == AxisFate::kept ? fate : AxisFate::absent, 0);
    }
  }
  // An inner graph runs as a whole.
  for (std::size_t i = 0; kind == TileKind::inner && i != graph.size.steps; ++i) graph.steps[i].rows = AxisFate::absent;
  for (std::size_t i = 0; kind == TileKind::inner && i != graph.size.slot_count; ++i)
    graph.slot_table[i].row_stride = 0;
  return graph;
}

/// `Rows` is a `WithRows` that splits.
template <class Rows, std::size_t TileRows, TileKind Kind,
          class = std::make_index_sequence<Rows::Whole::graph.size.steps>>
struct Tiled;

template <class Rows, std::size_t TileRows, TileKind Kind, std::size_t... I>
struct Tiled<Rows, TileRows, Kind, std::index_sequence<I...>> {
  using Whole = typename Rows::Whole;
  using Number = typename Whole::Number;
  static constexpr std::size_t tile_rows = TileRows;
  static constexpr bool has_phases = Kind != TileKind::inner;

  /// Whether a result has an item for each row.
  static constexpr bool has_rows(std::size_t result) { return Rows::map.strides[Whole::graph.results[result]] != 0; }

  static constexpr TileKernels kernels[sizeof...(I)]{detail::tile_kernels<
      Whole::graph.steps[I].kernel, Rows::map.fates[I],
      TileCut{Rows::map.links[I], Rows::map.rows, TileRows, Rows::map.within[I]}, Kind == TileKind::overlapping,
      Kind != TileKind::inner && detail::is_result(Whole::graph, Whole::graph.steps[I].result)>()...};
  static constexpr auto graph =
      detail::tile<detail::tiled_capacity(Whole::graph, Rows::map)>(Whole::graph, Rows::map, TileRows, Kind, kernels);
};

/// The same for a batch that has just the rows that it was traced with.
template <class Rows, std::size_t TileRows>
using TiledAsTraced = Tiled<Rows, TileRows, Rows::map.rows % TileRows == 0 ? TileKind::exact : TileKind::overlapping>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
