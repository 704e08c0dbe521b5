// The first pass: equal steps share one result, dead steps go, and serials get their numbers.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/tape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Points each operand at the first of the slots that are equal to it. Nested derivatives repeat many steps, and so
/// does a function that calls a model twice. Candidates come from a small table in which a newer one replaces an older,
/// so this is linear and may miss a few.
template <TapeSize Capacity>
constexpr Graph<Capacity> merge_equal_steps(Graph<Capacity> graph) {
  constexpr std::size_t buckets = 509;
  std::size_t literals[buckets]{};  // A slot, or a step, plus one.
  std::size_t steps[buckets]{};
  std::size_t first_equal[Capacity.slot_count]{};

  const auto bits = [&](std::size_t slot) {
    return std::bit_cast<std::uint64_t>(graph.constants[graph.slot_table[slot].source]);
  };
  for (std::size_t slot = 0; slot < Capacity.slot_count; ++slot) {
    first_equal[slot] = slot;
    if (graph.slot_table[slot].kind != Slot::Kind::constant || graph.slot_table[slot].size != 1 ||
        graph.slot_table[slot].follows_rows)
      continue;
    std::size_t& seen = literals[bits(slot) % buckets];
    if (seen == 0 || bits(seen - 1) != bits(slot)) seen = slot + 1;
    first_equal[slot] = seen - 1;
  }

  for (std::size_t i = 0; i < Capacity.steps; ++i) {
    const Step& step = graph.steps[i];
    const std::size_t count = step.kernel->operands;
    std::size_t* const operands = graph.operands + step.first_operand;
    std::size_t hash = step.kernel->types[count].rank;  // Not its size, so that ranks with other rows merge alike.
    for (std::size_t k = 0; k < count; ++k) {
      operands[k] = first_equal[operands[k]];
      hash = ((hash * 131) + operands[k]) % buckets;
    }
    std::size_t& seen = steps[hash];
    const Step& earlier = graph.steps[seen == 0 ? i : seen - 1];
    bool equal = seen != 0 && CONSTGRAD_KNOWN_TRUE(earlier.kernel == step.kernel) &&
                 graph.slot_table[earlier.result].follows_rows == graph.slot_table[step.result].follows_rows;
    for (std::size_t k = 0; equal && k < count; ++k) equal = graph.operands[earlier.first_operand + k] == operands[k];
    if (equal) {
      first_equal[step.result] = earlier.result;
    } else {
      seen = i + 1;
    }
  }
  return graph;
}

/// Keeps the steps that a result depends on. The serials of the first result are numbered first, then those of the
/// function's `own` other results, and then the rest. So further results do not change a loss.
template <TapeSize Capacity>
constexpr Graph<Capacity> drop_dead_steps(Graph<Capacity> graph, std::size_t own) {
  enum Need : unsigned char { none, by_added_result, by_own_result, by_first_result };
  Need need[Capacity.slot_count]{};
  for (std::size_t i = 0; i < graph.size.results; ++i)
    need[graph.results[i]] = i == 0 ? by_first_result : i < own ? by_own_result : by_added_result;
  bool has_serials = false;
  for (std::size_t i = Capacity.steps; i-- > 0;) {
    const Step& step = graph.steps[i];
    const Need level = need[step.result];
    for (std::size_t k = 0; level != none && k < step.kernel->operands; ++k) {
      const std::size_t slot = graph.operands[step.first_operand + k];
      if (need[slot] < level) need[slot] = level;
      has_serials = has_serials || graph.slot_table[slot].kind == Slot::Kind::serial;
    }
  }

  double next = 0;
  for (const Need level : {by_first_result, by_own_result, by_added_result}) {
    for (std::size_t i = 0; has_serials && i < Capacity.slot_count; ++i) {
      if (graph.slot_table[i].kind != Slot::Kind::serial || need[i] != level) continue;
      graph.slot_table[i].kind = Slot::Kind::constant;
      graph.constants[graph.slot_table[i].source] = next++;
    }
  }

  graph.size.steps = 0;
  for (std::size_t i = 0; i < Capacity.steps; ++i) {
    if (need[graph.steps[i].result] != none) graph.steps[graph.size.steps++] = graph.steps[i];
  }
  return graph;
}

/// `Recorded` has a `Number` type, and a graph `recorded` whose first `own_results` are the function's. Each pass has a
/// constant of its own, because compilers limit the work in each.
template <class Recorded>
struct Simplified : Recorded {
  static constexpr auto merged = detail::merge_equal_steps(Recorded::recorded);
  static constexpr auto graph = detail::drop_dead_steps(merged, Recorded::own_results);
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
