// The pass that lets a graph take a number of rows that is known only at run time.
//
// A function may compute with the size of its batch, as a mean does, and its graph then holds only the resulting
// number. So the function is traced on two or three sizes. The graphs must agree in all but such numbers, and each of
// those must follow a law that the run can evaluate.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "constgrad/graph/follow_rows.hpp"
#include "constgrad/graph/simplify.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// slope * rows + offset, or one over that.
struct RowLaw {
  double slope = 0;
  double offset = 0;
  bool inverse = false;

  [[nodiscard]] constexpr double at(std::size_t rows) const {
    const double line = (slope * static_cast<double>(rows)) + offset;
    return inverse ? 1 / line : line;
  }

  /// To the rounding of a `float` literal.
  [[nodiscard]] constexpr bool gives(double number, std::size_t rows) const {
    const double line = RowLaw{slope, offset}.at(rows);
    const double ratio = inverse ? line * number : number == 0 ? 1 + line : line / number;
    return ratio > 1 - 1e-6 && ratio < 1 + 1e-6;
  }
};

/// A constant at some number of rows.
struct RowSample {
  std::size_t rows;
  double number;
};

/// Two samples settle a proportion. Any other line needs a third. The slope is zero if no law fits.
constexpr RowLaw law_through(RowSample first, RowSample second, RowSample third) {
  for (const bool has_offset : {false, true}) {
    for (const bool inverse : {false, true}) {
      if ((inverse && (first.number == 0 || second.number == 0)) || (has_offset && third.rows == second.rows)) continue;
      const double a = inverse ? 1 / first.number : first.number;
      const double b = inverse ? 1 / second.number : second.number;
      const auto rows = static_cast<double>(first.rows);
      const double slope = has_offset ? (a - b) / (rows - static_cast<double>(second.rows)) : a / rows;
      const RowLaw law{slope, has_offset ? a - (slope * rows) : 0, inverse};
      if (law.gives(second.number, second.rows) && law.gives(third.number, third.rows)) return law;
    }
  }
  return {};
}

constexpr std::uint64_t mixed_into(std::uint64_t hash, std::uint64_t word) { return (hash ^ word) * 0x100000001b3U; }

template <class T, std::size_t... Sizes>
constexpr std::uint64_t find_signature(Leaf<T, Sizes...> /*leaf*/) {
  return sizeof...(Sizes);
}

/// A hash of what a tree computes, but not of its sizes. An operation that holds numbers adds its own `signature()`.
template <class Op, class... Children>
constexpr std::uint64_t find_signature(Node<Op, Children...> /*tree*/) {
  std::uint64_t hash = 1;
  for (const char letter : std::string_view(Op::name))
    hash = detail::mixed_into(hash, static_cast<std::uint64_t>(letter));
  if constexpr (requires { Op::details; }) {
    for (const auto number : Op::details) hash = detail::mixed_into(hash, static_cast<std::uint64_t>(number));
  }
  if constexpr (requires { Op::signature(); }) hash = detail::mixed_into(hash, Op::signature());
  ((hash = detail::mixed_into(hash, detail::find_signature(Children{}))), ...);
  return hash;
}

template <class Tree>
inline constexpr std::uint64_t signature_of = detail::find_signature(Tree{});

template <class G, class = std::make_index_sequence<G::recorded.size.steps>>
struct Signatures;

template <class G, std::size_t... I>
struct Signatures<G, std::index_sequence<I...>> {
  static constexpr std::uint64_t of_steps[sizeof...(I)]{signature_of<TreeOf<G::recorded.steps[I].kernel>>...};
};

/// The same for a whole graph, with its literals.
template <class G>
constexpr std::uint64_t graph_signature() {
  std::uint64_t hash = 1;
  for (const std::uint64_t step : Signatures<G>::of_steps) hash = detail::mixed_into(hash, step);
  for (const Slot& slot : G::recorded.slots) {
    if (slot.kind == Slot::Kind::constant)
      hash = detail::mixed_into(hash, std::bit_cast<std::uint64_t>(G::recorded.constants[slot.source]));
  }
  return hash;
}

/// How the slots of a graph change with its rows.
template <TapeSize Capacity>
struct RowLaws {
  RowLaw laws[Capacity.slots - Capacity.inputs - Capacity.steps + 1];
  std::size_t slots[Capacity.slots - Capacity.inputs - Capacity.steps + 1];  // The literals that have those laws.
  std::size_t count;
  bool grows[Capacity.slots];    // In proportion to the rows.
  bool lawless[Capacity.slots];  // It changes in some other way.
  bool needs_third;              // Some literal is not in proportion.
  bool same_steps;
};

template <class A, class B>
constexpr bool has_same_steps(const A& a, const B& b) {
  if (a.size.slots != b.size.slots || a.size.steps != b.size.steps || a.size.operands != b.size.operands) return false;
  for (std::size_t i = 0; i != a.size.operands; ++i) {
    if (a.operands[i] != b.operands[i]) return false;
  }
  for (std::size_t i = 0; i != a.size.slots; ++i) {
    if (a.slots[i].kind != b.slots[i].kind) return false;
  }
  return true;
}

/// Compares the traces of one function on different numbers of rows. The third may be the second again.
template <class First, class Second, class Third>
constexpr auto compare_traces(std::size_t first_rows, std::size_t second_rows, std::size_t third_rows) {
  const auto& a = First::recorded;
  const auto& b = Second::recorded;
  const auto& c = Third::recorded;
  RowLaws<First::recorded.capacity> found{};
  found.same_steps = detail::has_same_steps(a, b) && detail::has_same_steps(a, c);
  if (!found.same_steps) return found;

  for (std::size_t i = 0; i != a.size.slots; ++i) {
    const Slot& slot = a.slots[i];
    found.grows[i] = slot.size != b.slots[i].size;
    found.lawless[i] = found.grows[i] && slot.size * second_rows != b.slots[i].size * first_rows;
    if (slot.kind != Slot::Kind::constant) continue;
    const auto same_at = [&](std::size_t position) {
      return std::bit_cast<std::uint64_t>(a.constants[slot.source + position]) ==
             std::bit_cast<std::uint64_t>(b.constants[b.slots[i].source + position]);
    };
    if (slot.size > 1) {
      for (std::size_t k = 0; k < (found.grows[i] ? 1 : slot.size); ++k)
        found.lawless[i] = found.lawless[i] || !same_at(k);
    } else if (!same_at(0)) {
      const RowLaw law =
          detail::law_through({first_rows, a.constants[slot.source]}, {second_rows, b.constants[b.slots[i].source]},
                              {third_rows, c.constants[c.slots[i].source]});
      found.lawless[i] = law.slope == 0;
      found.needs_third = found.needs_third || law.slope == 0;
      found.laws[found.count] = law;
      found.slots[found.count++] = i;
    }
  }
  for (std::size_t i = 0; i != a.size.steps; ++i) {
    if (Signatures<First>::of_steps[i] != Signatures<Second>::of_steps[i]) found.lawless[a.steps[i].result] = true;
  }
  return found;
}

/// `Family::Trace<N>` is the function on N rows. The other sizes are odd and small, so that rounding down or
/// subtracting one shows.
template <class Family, std::size_t Rows>
constexpr auto find_row_laws() {
  constexpr std::size_t second = Rows == 3 ? 7 : 3;
  constexpr std::size_t third = Rows == 5 ? 2 : 5;
  using First = typename Family::template Trace<Rows>;
  using Second = typename Family::template Trace<second>;
  constexpr auto found = detail::compare_traces<First, Second, Second>(Rows, second, second);
  if constexpr (found.needs_third) {
    return detail::compare_traces<First, Second, typename Family::template Trace<third>>(Rows, second, third);
  } else {
    return found;
  }
}

template <TapeSize Capacity>
constexpr Graph<Capacity> with_row_counts(Graph<Capacity> graph, const RowLaws<Capacity>& laws) {
  for (std::size_t i = 0; i != Capacity.slots; ++i) graph.slots[i].follows_rows = laws.grows[i] || laws.lawless[i];
  for (std::size_t n = 0; n != laws.count; ++n) graph.slots[laws.slots[n]] = {Slot::Kind::row_count, false, 1, n};
  return graph;
}

/// `G` is the family's trace on `Rows`, perhaps with further results.
template <class G, class Family, std::size_t Rows>
struct WithRowCounts {
  using Number = typename G::Number;
  static constexpr std::size_t own_results = G::own_results;
  static constexpr auto laws = detail::find_row_laws<Family, Rows>();
  static constexpr auto recorded = detail::with_row_counts(G::recorded, laws);
};

/// Whether all that changes with the rows is either split into tiles, or follows a law.
template <class Rows>
constexpr bool takes_any_rows() {
  const auto& graph = Rows::Whole::graph;
  const auto& laws = Rows::Whole::laws;
  const auto is_known = [&](std::size_t slot) {
    return !laws.lawless[slot] && laws.grows[slot] == (Rows::map.strides[slot] != 0);
  };
  bool known = laws.same_steps && Rows::map.splits;
  for (std::size_t i = 0; known && i != graph.size.steps; ++i) {
    const Step& step = graph.steps[i];
    known = is_known(step.result);
    for (std::size_t k = 0; k < step.kernel->operands; ++k)
      known = known && is_known(graph.operands[step.first_operand + k]);
  }
  return known;
}

/// The numbers that the laws of a graph give, if it has any.
template <class G>
constexpr auto row_counts_at([[maybe_unused]] std::size_t rows) {
  using T = typename G::Number;
  if constexpr (requires { G::laws; }) {
    std::array<T, G::laws.count + 1> numbers{};
    for (std::size_t n = 0; n != G::laws.count; ++n) numbers[n] = static_cast<T>(G::laws.laws[n].at(rows));
    return numbers;
  } else {
    return std::array<T, 1>{};
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
