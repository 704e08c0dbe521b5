// The analysis that follows the rows of a batch through a graph, by the axis rules of its steps.
//
// It proves that each step keeps the rows apart or reduces them, or else it names a step that may mix them.
#pragma once

#include <cstddef>
#include <utility>

#include "constgrad/expr/tape.hpp"
#include "constgrad/graph/resize.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Where the rows are known to be at the start.
enum class RowSource : unsigned char {
  largest_argument,  // Along its first axis. Other arguments have rows only if a step pairs them with those.
  all_arguments,     // Along the first axis of each.
  first_input        // Of a function that is one step of another. Any input may have them, along any axis.
};

template <TapeSize Capacity>
struct RowMap {
  std::size_t rows;
  std::size_t strides[Capacity.slot_count];  // As `Slot::row_stride`.
  AxisFate fates[Capacity.steps];
  std::size_t links[Capacity.steps];
  std::size_t within[Capacity.steps];
  bool splits;
  bool reduces;
  std::size_t mixing_step;  // If it does not split.
};

/// The largest of the inputs that may be a batch. If there is none, a slot without a `length`.
template <TapeSize Capacity>
constexpr std::size_t largest_batch(const Graph<Capacity>& graph) {
  std::size_t largest = 0;
  for (std::size_t i = 0; i != Capacity.inputs; ++i) {
    const Slot& slot = graph.slot_table[i];
    if (slot.length > 1 && (graph.slot_table[largest].length <= 1 || slot.size > graph.slot_table[largest].size))
      largest = i;
  }
  return largest;
}

/// Whether all numbers of a constant are equal, so that its start serves every tile.
template <TapeSize Capacity>
constexpr bool is_uniform(const Graph<Capacity>& graph, const Slot& constant) {
  const double* const numbers = graph.constants + constant.source;
  for (std::size_t i = 1; i < constant.size; ++i) {
    if (numbers[i] != numbers[0]) return false;
  }
  return true;
}

template <TapeSize Capacity>
class RowFollower {
 public:
  constexpr RowFollower(const Graph<Capacity>& graph, const Axes* const* rules) : graph_(graph), rules_(rules) {}

  /// The rows of a `first_input` are given. Those of arguments are their first size.
  constexpr RowMap<Capacity> follow(RowSource source, RowSplit given) {
    start(source, given);
    if (map_.rows <= 1) return map_;
    // Rows also spread backwards: a step that pairs them with a tensor of zeros needs only a tile of that.
    for (bool changed = true; changed;) {
      changed = false;
      for (std::size_t i = 0; i != graph_.size.steps; ++i) changed = enter(i) || changed;
      for (std::size_t i = graph_.size.steps; i-- > 0;) changed = enter(i) || changed;
    }
    bool has_rows = false;
    for (std::size_t i = 0; i != graph_.size.steps; ++i) {
      map_.mixing_step = i;
      if (!is_consistent(i, source)) return map_;
      has_rows = has_rows || map_.fates[i] != AxisFate::absent;
      map_.reduces = map_.reduces || map_.fates[i] > AxisFate::kept;
    }
    map_.splits = has_rows || source == RowSource::all_arguments;
    return map_;
  }

 private:
  constexpr void start(RowSource source, RowSplit given) {
    map_.rows = given.rows;
    if (source == RowSource::first_input) {
      map_.strides[0] = given.stride;
      return;
    }
    const std::size_t largest = detail::largest_batch(graph_);
    map_.rows = graph_.slot_table[largest].length;
    for (std::size_t i = 0; i != Capacity.inputs; ++i) {
      const Slot& slot = graph_.slot_table[i];
      if (slot.length > 0 && (i == largest || source == RowSource::all_arguments))
        map_.strides[i] = slot.size / slot.length;
    }
  }

  /// Operand `k` of a step, or for one past the last, its result.
  [[nodiscard]] constexpr std::size_t slot_at(const Step& step, std::size_t k) const {
    return k < step.kernel->operands ? graph_.operands[step.first_operand + k] : step.result;
  }

  static constexpr int axis_at(const Step& step, const Axes::Link& link, std::size_t k) {
    return k < step.kernel->operands ? link.of(k) : link.result;
  }

  /// The stride that a step's link gives its operand or result; zero if that is not on the link.
  [[nodiscard]] constexpr std::size_t stride_by_link(std::size_t i, std::size_t k) const {
    const Step& step = graph_.steps[i];
    const int axis = map_.fates[i] == AxisFate::absent ? no_axis : axis_at(step, (*rules_[i])[map_.links[i]], k);
    return axis == no_axis ? 0 : map_.within[i] * step.kernel->types[k].inner(static_cast<std::size_t>(axis));
  }

  /// If a slot of the step has rows, finds the link that they lie on, and gives them to the link's other slots.
  constexpr bool enter(std::size_t i) {
    if (map_.fates[i] != AxisFate::absent) return false;
    const Step& step = graph_.steps[i];
    const std::size_t count = step.kernel->operands;
    std::size_t known = 0;
    while (known <= count && map_.strides[slot_at(step, known)] == 0) ++known;
    if (known > count) return false;

    const std::size_t stride = map_.strides[slot_at(step, known)];
    const ValueType& type = step.kernel->types[known];
    for (std::size_t n = 0; n != rules_[i]->size(); ++n) {
      const Axes::Link& link = (*rules_[i])[n];
      const auto axis = static_cast<std::size_t>(axis_at(step, link, known));
      if (axis >= type.rank || !has_one_size(step, link, type.sizes[axis])) continue;
      const std::size_t inner = type.inner(axis);
      if (stride % inner != 0 || type.sizes[axis] % (stride / inner * map_.rows) != 0) continue;
      map_.fates[i] = link.fate;
      map_.links[i] = n;
      map_.within[i] = stride / inner;
      for (std::size_t k = 0; k <= count; ++k) {
        std::size_t& other = map_.strides[slot_at(step, k)];
        if (other == 0) other = stride_by_link(i, k);
      }
      return true;
    }
    return false;
  }

  /// A link that joins axes of different sizes is a mistake in the rule, and counts for nothing.
  static constexpr bool has_one_size(const Step& step, const Axes::Link& link, std::size_t size) {
    for (std::size_t k = 0; k <= step.kernel->operands; ++k) {
      const int axis = axis_at(step, link, k);
      const ValueType& type = step.kernel->types[k];
      if (axis != no_axis && (static_cast<std::size_t>(axis) >= type.rank || type.sizes[axis] != size)) return false;
    }
    return link.fate != AxisFate::absent;
  }

  [[nodiscard]] constexpr bool is_consistent(std::size_t i, RowSource source) const {
    const Step& step = graph_.steps[i];
    for (std::size_t k = 0; k <= step.kernel->operands; ++k) {
      const std::size_t slot = slot_at(step, k);
      const std::size_t stride = map_.strides[slot];
      if (stride != stride_by_link(i, k) || (stride != 0 && !can_split(graph_.slot_table[slot], stride, source)))
        return false;
    }
    return true;
  }

  [[nodiscard]] constexpr bool can_split(const Slot& slot, std::size_t stride, RowSource source) const {
    if (slot.kind == Slot::Kind::constant) return detail::is_uniform(graph_, slot);
    return slot.kind == Slot::Kind::result || source == RowSource::first_input ||
           (slot.length > 0 && slot.size == map_.rows * stride);
  }

  const Graph<Capacity>& graph_;
  const Axes* const* rules_;
  RowMap<Capacity> map_{};
};

template <class G, class = std::make_index_sequence<G::graph.size.steps>>
struct AxisRules;

template <class G, std::size_t... I>
struct AxisRules<G, std::index_sequence<I...>> {
  static constexpr const Axes* of_steps[sizeof...(I)]{&axes_of<TreeOf<G::graph.steps[I].kernel>>...};
};

template <class G, std::size_t... I>
constexpr bool all_state_axes(std::index_sequence<I...> /*steps*/) {
  bool all = true;
  for (const bool states : {detail::states_axes(TreeOf<G::graph.steps[I].kernel>{})...}) all = all && states;
  return all;
}

/// A graph, and where its rows are.
template <class G, RowSource Source, RowSplit Given = RowSplit{}>
struct WithRows {
  using Whole = G;
  static constexpr auto map = RowFollower<G::graph.capacity>(G::graph, AxisRules<G>::of_steps).follow(Source, Given);
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
