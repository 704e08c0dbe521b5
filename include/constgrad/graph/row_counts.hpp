// The pass that lets a graph take a number of rows that is known only at run time.
//
// A function may compute with the size of its batch, as a mean does, and its graph then holds only the resulting
// number. So the function is traced on three sizes. The graphs must agree in all but such numbers, and each of
// those must follow a law that the run can evaluate.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include "constgrad/expr/operand.hpp"
#include "constgrad/graph/follow_rows.hpp"
#include "constgrad/graph/simplify.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// slope * rows + offset, or one over that.
struct RowLaw {
  double slope = 0;
  double offset = 0;
  bool inverse = false;

  [[nodiscard]] constexpr double line_at(std::size_t rows) const {
    return (slope * static_cast<double>(rows)) + offset;
  }

  /// To the rounding of a `float` literal.
  [[nodiscard]] constexpr bool gives(double number, std::size_t rows) const {
    const double line = line_at(rows);
    const double ratio = inverse ? line * number : number == 0 ? 1 + line : line / number;
    return ratio > 1 - 1e-6 && ratio < 1 + 1e-6;
  }
};

/// A constant at some number of rows.
struct RowSample {
  std::size_t rows;
  double number;
};

/// The slope is zero if no law fits.
constexpr RowLaw law_through(RowSample first, RowSample second, RowSample third) {
  for (const bool has_offset : {false, true}) {
    for (const bool inverse : {false, true}) {
      if (inverse && (first.number == 0 || second.number == 0)) continue;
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

template <class G, std::size_t... I>
constexpr std::uint64_t find_graph_signature(std::index_sequence<I...> /*steps*/) {
  const auto& graph = G::graph;
  std::uint64_t hash = 1;
  const Step* step = graph.steps;
  for (const std::uint64_t tree : {signature_of<TreeOf<G::graph.steps[I].kernel>>...}) {
    hash = detail::mixed_into(hash, tree);
    for (std::size_t k = 0; k < step->kernel->operands; ++k) {
      const Slot& slot = graph.slot_table[graph.operands[step->first_operand + k]];
      if (slot.kind != Slot::Kind::constant) continue;
      // Round numbers differ only in their high bits, which the multiplication alone would not spread.
      const auto bits = std::bit_cast<std::uint64_t>(graph.constants[slot.source]);
      hash = detail::mixed_into(hash, bits ^ (bits >> 32U));
    }
    ++step;
  }
  return hash;
}

/// The same for the live steps of a whole graph, with their literals.
template <class G>
inline constexpr std::uint64_t graph_signature =
    detail::find_graph_signature<G>(std::make_index_sequence<G::graph.size.steps>{});

/// How the slots of a graph change with its rows.
template <TapeSize Capacity>
struct RowLaws {
  static constexpr std::size_t constants = Capacity.slot_count - Capacity.inputs - Capacity.steps;

  RowLaw laws[constants + 1];
  std::size_t literals[constants + 1];  // The literals that have those laws.
  std::size_t count;
  bool grows[Capacity.slot_count];    // In proportion to the rows.
  bool lawless[Capacity.slot_count];  // It changes in some other way.
  bool same_steps;
};

template <class A, class B>
constexpr bool has_same_steps(const A& a, const B& b) {
  if (a.size.slot_count != b.size.slot_count || a.size.steps != b.size.steps || a.size.operands != b.size.operands)
    return false;
  for (std::size_t i = 0; i != a.size.operands; ++i) {
    if (a.operands[i] != b.operands[i]) return false;
  }
  for (std::size_t i = 0; i != a.size.slot_count; ++i) {
    if (a.slot_table[i].kind != b.slot_table[i].kind) return false;
  }
  return true;
}

/// Whether a constant starts with the same numbers in two graphs.
template <class A, class B>
constexpr bool has_same_numbers(const A& a, const B& b, std::size_t slot, std::size_t count) {
  for (std::size_t k = 0; k != count; ++k) {
    if (std::bit_cast<std::uint64_t>(a.constants[a.slot_table[slot].source + k]) !=
        std::bit_cast<std::uint64_t>(b.constants[b.slot_table[slot].source + k]))
      return false;
  }
  return true;
}

/// `Family::Trace<N>` is the function on N rows. One of the other sizes is small and one is large, so that a bound
/// on the size shows. Their distances from `Rows` have no common factor, so that an integer division by any number
/// shows.
template <class Family, std::size_t Rows>
constexpr auto find_row_laws() {
  constexpr std::size_t few = Rows == 2 ? 3 : 2;
  constexpr std::size_t many = Rows == 2 ? 5 : (2 * Rows) - 1;
  using First = typename Family::template Trace<Rows>;
  using Few = typename Family::template Trace<few>;
  using Many = typename Family::template Trace<many>;
  RowLaws<First::recorded.capacity> found{};
  if constexpr (Valid<Few> && Valid<Many>) {
    const auto& a = First::recorded;
    const auto& b = Few::recorded;
    const auto& c = Many::recorded;
    found.same_steps = detail::has_same_steps(a, b) && detail::has_same_steps(a, c);
    for (std::size_t i = 0; found.same_steps && i != a.size.slot_count; ++i) {
      const std::size_t size = a.slot_table[i].size;
      found.grows[i] = size != b.slot_table[i].size || size != c.slot_table[i].size;
      found.lawless[i] =
          found.grows[i] && (size * few != b.slot_table[i].size * Rows || size * many != c.slot_table[i].size * Rows);
      const std::size_t compared = found.grows[i] ? 1 : size;
      if (a.slot_table[i].kind != Slot::Kind::constant ||
          (detail::has_same_numbers(a, b, i, compared) && detail::has_same_numbers(a, c, i, compared)))
        continue;
      const RowLaw law =
          detail::law_through({Rows, a.constants[a.slot_table[i].source]}, {few, b.constants[b.slot_table[i].source]},
                              {many, c.constants[c.slot_table[i].source]});
      found.lawless[i] = size > 1 || law.slope == 0;
      if (found.lawless[i]) continue;
      found.laws[found.count] = law;
      found.literals[found.count++] = i;
    }
    for (std::size_t i = 0; found.same_steps && i != a.size.steps; ++i) {
      const std::uint64_t signature = Signatures<First>::of_steps[i];
      if (signature != Signatures<Few>::of_steps[i] || signature != Signatures<Many>::of_steps[i])
        found.lawless[a.steps[i].result] = true;
    }
  }
  return found;
}

template <TapeSize Capacity>
constexpr Graph<Capacity> with_row_counts(Graph<Capacity> graph, const RowLaws<Capacity>& laws) {
  for (std::size_t i = 0; i != Capacity.slot_count; ++i)
    graph.slot_table[i].follows_rows = laws.grows[i] || laws.lawless[i];
  for (std::size_t n = 0; n != laws.count; ++n)
    graph.slot_table[laws.literals[n]] = {Slot::Kind::row_count, false, 1, n};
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

/// The laws of a graph. One that takes only the rows that it was traced with has none.
template <class G>
constexpr std::span<const RowLaw> laws_of() {
  if constexpr (requires { G::laws; }) return {G::laws.laws, G::laws.count};
  return {};
}

/// The numbers that those laws give. `line_of(index)` is the line of one of them at the rows of a call.
template <class G>
constexpr auto row_counts_by(auto line_of) {
  constexpr std::span<const RowLaw> laws = detail::laws_of<G>();
  std::array<typename G::Number, laws.size() + 1> numbers{};
  for (std::size_t n = 0; n != laws.size(); ++n)
    numbers[n] = static_cast<typename G::Number>(laws[n].inverse ? 1 / line_of(n) : line_of(n));
  return numbers;
}

template <class G>
constexpr auto row_counts_at(std::size_t rows) {
  return detail::row_counts_by<G>([rows](std::size_t n) { return detail::laws_of<G>()[n].line_at(rows); });
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
