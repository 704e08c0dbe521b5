// What ranks tell each other before a step. Each runs the stages that are not phases by itself, so they must agree on
// those. Their rows may differ in number, and in length as long as the totals keep their shapes.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "constgrad/core/random.hpp"
#include "constgrad/graph/row_counts.hpp"
#include "constgrad/run/program.hpp"
#include "constgrad/run/team.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class G, class Asked>
class AmongRanks {
  using Code = Program<G, Asked>;

 public:
  /// Returns where this rank's rows lie among those of all. Throws on every rank if they differ in anything else.
  template <class Frame>
  RowWindow meet(const AnyTeam auto& team, std::size_t rows, const Frame& frame) {
    enum Field : unsigned char { row_count, step_hash, slope_hash, fields };
    constexpr Hash slopes = hash_laws();
    constexpr Hash of_graph = hash_graph();
    Hash step = of_graph;
    add_inputs(step, frame, std::make_index_sequence<Code::graph.size.inputs>{});

    // Each rank fills its own part, so a sum gives every rank all of them.
    reports_.assign(fields * team.rank_count(), 0);
    std::ranges::copy(std::array{static_cast<double>(rows), step.number(), slopes.number()},
                      &reports_[fields * team.rank()]);
    team.sum(std::span(reports_));

    RowWindow window{.rows = rows, .all_rows = 0};
    same_laws_ = true;
    for (std::size_t rank = 0; rank < team.rank_count(); ++rank) {
      const double* const report = &reports_[fields * rank];
      if (report[step_hash] != reports_[step_hash]) {
        throw std::invalid_argument(
            "constgrad: the ranks differ in what follows their sums over rows: in a number, a buffer or a model "
            "that it reads, or in a shape");
      }
      same_laws_ = same_laws_ && report[slope_hash] == reports_[slope_hash];
      if (rank == team.rank()) window.rows_before = window.all_rows;
      window.all_rows += static_cast<std::size_t>(report[row_count]);
    }
    return window;
  }

  /// After `meet`. If the ranks' rows differ in length, a count such as the divisor of a mean is the sum of theirs.
  auto row_counts(const AnyTeam auto& team, const RowWindow& window) {
    if (same_laws_) return detail::row_counts_at<typename G::Whole>(window.all_rows);
    reports_.clear();
    for (const RowLaw& law : laws) reports_.push_back(law.line_at(window.rows) - (team.rank() == 0 ? 0 : law.offset));
    team.sum(std::span(reports_));
    return detail::row_counts_by<typename G::Whole>([&](std::size_t n) { return reports_[n]; });
  }

 private:
  static constexpr std::span<const RowLaw> laws = detail::laws_of<typename G::Whole>();

  struct Hash {
    std::uint64_t value = 0;

    constexpr Hash& add(auto number) {
      value = Random{value ^ std::bit_cast<std::uint64_t>(static_cast<double>(number))}.next();
      return *this;
    }

    /// As many of its bits as a `double` holds.
    [[nodiscard]] double number() const { return static_cast<double>(value >> 11U); }
  };

  /// Calls `visit(slot)` for each operand and result of the steps that run once.
  static constexpr void for_each_shared(auto visit) {
    for (std::size_t i = 0; i != G::graph.size.steps; ++i) {
      const Step& step = G::graph.steps[i];
      if (step.rows != AxisFate::absent) continue;
      for (std::size_t k = 0; k < step.kernel->operands; ++k) visit(G::graph.operands[step.first_operand + k]);
      visit(step.result);
    }
  }

  static constexpr Hash hash_laws() {
    Hash hash;
    for (const RowLaw& law : laws) hash.add(law.slope).add(law.offset);
    return hash;
  }

  static constexpr Hash hash_graph() {
    Hash hash;
    for (const Totals& totals : Code::plan.totals) hash.add(totals.sums).add(totals.maxima);
    for (const RowLaw& law : laws)
      hash.add(law.inverse).add(static_cast<long long>((law.offset * 16) + (law.offset < 0 ? -0.5 : 0.5)));
    for (std::size_t i = 0; i != G::graph.size.steps; ++i) {
      if (G::graph.steps[i].rows > AxisFate::kept) hash.add(G::graph.slot_table[G::graph.steps[i].result].size);
    }
    for_each_shared([&](std::size_t number) {
      const Slot& slot = G::graph.slot_table[number];
      hash.add(slot.size);
      if (slot.kind == Slot::Kind::constant) hash.add(G::graph.constants[slot.source]);
    });
    return hash;
  }

  /// The first argument is left out, since the ranks start from the same and take the same steps.
  static constexpr auto shared_inputs = [] {
    std::array<bool, G::graph.size.inputs> found{};
    for_each_shared([&](std::size_t slot) {
      if (slot < found.size()) found[slot] = G::graph.slot_table[slot].source > 0;
    });
    return found;
  }();

  template <std::size_t Input, class Frame>
  static bool add_input([[maybe_unused]] Hash& hash, [[maybe_unused]] const Frame& frame) {
    if constexpr (shared_inputs[Input]) {
      for (const auto number :
           std::span(frame.template readable<Code::plan.value(Input)>(), G::graph.slot_table[Input].size))
        hash.add(number);
    }
    return true;
  }

  template <class Frame, std::size_t... I>
  static void add_inputs(Hash& hash, const Frame& frame, std::index_sequence<I...> /*inputs*/) {
    // A list, because clang limits a fold to 256 terms.
    [[maybe_unused]] const bool done[]{add_input<I>(hash, frame)...};
  }

  std::vector<double> reports_;
  bool same_laws_ = true;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
