// The last pass: where every buffer lives. Buffers that are not needed at the same time share memory.
#pragma once

#include <cstddef>

#include "constgrad/graph/arena.hpp"
#include "constgrad/graph/differentiate.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

struct Place {
  enum class Space : unsigned char {
    nowhere,
    input,
    integer_input,
    constant,
    row_count,
    input_gradient,
    result,
    seed,
    workspace,  // Of the stages that run once.
    tile,       // A worker's own, which it uses again for its next tile.
    kept,       // A tile's own, for what a later phase reads.
    total,      // Added up or maximised over all tiles.
    partial     // A worker's share of a total that is not complete yet.
  };

  Space space;
  std::size_t index;
  std::size_t argument = 0;    // Of an integer input.
  std::size_t row_stride = 0;  // Of an input whose rows are split.
};

/// The totals that a phase completes lie together: the sums, the maxima, and how many elements equal each maximum.
struct Totals {
  std::size_t start = 0;
  std::size_t sums = 0;  // The last of them is free for the executor.
  std::size_t maxima = 0;
  std::size_t written_end = 0;  // The phase may also add to totals of later phases, up to here.

  [[nodiscard]] constexpr std::size_t peaks() const { return start + sums; }
  [[nodiscard]] constexpr std::size_t ties() const { return start + sums + maxima; }
};

template <TapeSize Capacity, std::size_t Phases>
struct Plan {
  using Numbering = Sweeps<Capacity>;

  Place places[Numbering::buffers];
  OperandSet first_writes[(2 * Capacity.steps) + 1];  // The gradients that a call stores, and does not add to.
  std::size_t scratch[(2 * Capacity.steps) + 1];      // In the workspace, or in a phase in the tile's memory.
  std::size_t complete_in[Phases > 0 ? Numbering::buffers : 1];  // The stage from which a total is complete.
  bool reached[Capacity.inputs + 1];                             // Whether a call writes an input's gradient.
  std::size_t stage_starts[(2 * Phases) + 2];
  Totals totals[Phases + 1];
  std::size_t workspace_size;
  std::size_t tile_size;
  std::size_t kept_size;
  std::size_t totals_size;
  bool adds_early;  // A stage that runs once adds to a total that is not complete.

  [[nodiscard]] constexpr Place value(std::size_t slot) const { return places[slot]; }
  [[nodiscard]] constexpr Place gradient(std::size_t slot) const { return places[Numbering::gradients + slot]; }

  /// Where a call in this stage writes a buffer.
  [[nodiscard]] constexpr Place written(std::size_t buffer, std::size_t stage) const {
    if (places[buffer].space != Place::Space::total || stage >= complete_in[buffer]) return places[buffer];
    return {Place::Space::partial, places[buffer].index};
  }
};

template <TapeSize Capacity, std::size_t Phases>
class Layout {
  using Space = Place::Space;
  using Numbering = Sweeps<Capacity>;

 public:
  /// `line` is the numbers in a cache line.
  constexpr Layout(const Graph<Capacity>& graph, const Sweeps<Capacity>& sweeps, Request request, std::size_t line)
      : graph_(graph), sweeps_(sweeps), request_(request), line_(line), workspace_(line), tile_(line), kept_(line) {}

  /// `scratch` has the size that each call needs.
  constexpr Plan<Capacity, Phases> plan(const std::size_t* scratch) {
    place_arguments();
    for (std::size_t n = 0; n != sweeps_.call_count; ++n) {
      const KernelCall& call = sweeps_.calls[n];
      for (std::size_t u = call.first_use; u != call.end_use; ++u) last_call_[sweeps_.uses[u].buffer] = n + 1;
      plan_.stage_starts[call.stage + 1] = n + 1;
    }
    for (std::size_t stage = 1; stage <= (2 * Phases) + 1; ++stage) {
      if (plan_.stage_starts[stage] == 0) plan_.stage_starts[stage] = plan_.stage_starts[stage - 1];
    }
    if constexpr (Phases > 0) place_totals();
    for (std::size_t n = 0; n != sweeps_.call_count; ++n) place_call(n, scratch[n]);
    plan_.workspace_size = workspace_.peak();
    plan_.tile_size = detail::round_up(tile_.peak(), line_);
    plan_.kept_size = detail::round_up(kept_.peak(), line_);
    return plan_;
  }

 private:
  constexpr void place_arguments() {
    for (std::size_t i = 0; i != graph_.size.slot_count; ++i) {
      const Slot& slot = graph_.slot_table[i];
      if (slot.kind == Slot::Kind::result) continue;
      if (slot.kind == Slot::Kind::input) {
        plan_.places[i] = {Space::input, i, 0, slot.row_stride};
        if (request_.wants(slot, i) && Phases == 0) plan_.places[Numbering::gradients + i] = {Space::input_gradient, i};
      } else if (slot.kind == Slot::Kind::integer_input) {
        plan_.places[i] = {Space::integer_input, i, slot.source, slot.row_stride};
      } else {
        plan_.places[i] = {slot.kind == Slot::Kind::row_count ? Space::row_count : Space::constant, slot.source};
      }
    }
    for (std::size_t i = 0; i != graph_.size.results; ++i) plan_.places[graph_.results[i]] = {Space::result, i};
    if (sweeps_.call_count > sweeps_.forward_count)
      plan_.places[Numbering::gradients + graph_.results[0]] = {Space::seed, 0};
  }

  [[nodiscard]] constexpr std::size_t size_of(std::size_t buffer) const {
    return buffer < Numbering::saved ? graph_.slot_table[buffer % Capacity.slot_count].size
                                     : graph_.steps[buffer - Numbering::saved].kernel->saved_size;
  }

  /// The totals are what phases write besides their own rows, and the gradients of all inputs. They are ordered by
  /// phase and slot alone, so that processes with different numbers of rows agree on them.
  constexpr void place_totals() {
    enum Kind : unsigned char { none, sum, maximum };
    Kind kinds[Numbering::saved]{};
    std::size_t steps[Capacity.slot_count]{};  // Of the maxima.
    for (std::size_t i = 0; i != Capacity.inputs; ++i) {
      if (graph_.slot_table[i].trainable && request_.wants(graph_.slot_table[i], i))
        kinds[Numbering::gradients + i] = sum;
    }
    for_each_write([&](const KernelCall& call, std::size_t buffer) {
      if (call.stage % 2 == 0 || buffer >= Numbering::saved || plan_.places[buffer].space == Space::result ||
          graph_.slot_table[buffer % Capacity.slot_count].row_stride != 0)
        return;
      kinds[buffer] = !call.backward && graph_.steps[call.step].rows == AxisFate::maximum ? maximum : sum;
      if (kinds[buffer] == maximum) steps[buffer] = call.step;
      plan_.complete_in[buffer] = call.stage + 1;
    });

    std::size_t end = 0;
    const auto append = [&](Kind kind, std::size_t stage) {
      const std::size_t start = end;
      for (std::size_t buffer = 0; buffer != Numbering::saved; ++buffer) {
        if (kinds[buffer] != kind || plan_.complete_in[buffer] != stage) continue;
        end = detail::round_up(end, detail::boundary_for(size_of(buffer), line_));
        plan_.places[buffer] = {Space::total, end};
        end += size_of(buffer);
      }
      end = detail::round_up(end + (kind == sum ? 1 : 0), line_);
      return end - start;
    };
    append(sum, 0);
    for (std::size_t phase = 0; phase != Phases; ++phase) {
      Totals& totals = plan_.totals[phase];
      totals.start = end;
      totals.sums = append(sum, 2 * (phase + 1));
      totals.maxima = append(maximum, 2 * (phase + 1));
      totals.written_end = end += totals.maxima;
    }
    plan_.totals_size = end;

    for (std::size_t slot = 0; slot != Capacity.slot_count; ++slot) {
      if (kinds[slot] != maximum) continue;
      const std::size_t ties = Numbering::saved + steps[slot];
      plan_.complete_in[ties] = plan_.complete_in[slot];
      plan_.places[ties] = {Space::total,
                            plan_.places[slot].index + plan_.totals[(plan_.complete_in[slot] / 2) - 1].maxima};
    }
    for_each_write([&](const KernelCall& call, std::size_t buffer) {
      if (plan_.written(buffer, call.stage).space != Space::partial) return;
      if (call.stage % 2 == 0) plan_.adds_early = true;
      std::size_t& written_end = plan_.totals[call.stage / 2].written_end;
      const std::size_t own_end = plan_.places[buffer].index + size_of(buffer);
      if (call.stage % 2 == 1 && own_end > written_end) written_end = own_end;
    });
  }

  constexpr void for_each_write(auto visit) const {
    for (std::size_t n = 0; n != sweeps_.call_count; ++n) {
      const KernelCall& call = sweeps_.calls[n];
      for (std::size_t u = call.first_use; u != call.end_use; ++u) {
        if (sweeps_.uses[u].writes) visit(call, sweeps_.uses[u].buffer);
      }
    }
  }

  /// A buffer gets its memory from the call that first writes it, and gives it back after the last that uses it.
  constexpr void place_call(std::size_t n, std::size_t scratch) {
    const KernelCall& call = sweeps_.calls[n];
    const Space passing = call.stage % 2 == 0 ? Space::workspace : Space::tile;
    for (std::size_t u = call.first_use; u != call.end_use; ++u) {
      const Use& use = sweeps_.uses[u];
      if (!use.writes) continue;
      Place& place = plan_.places[use.buffer];
      const std::size_t input = use.buffer - Numbering::gradients;
      if (place.space == Space::nowhere) {
        const bool is_kept = passing == Space::tile && sweeps_.calls[last_call_[use.buffer] - 1].stage != call.stage;
        const Space space = is_kept ? Space::kept : passing;
        place = {space, arena(space).take(size_of(use.buffer))};
        plan_.first_writes[n] |= use.gradient_of;
      } else if (input < Capacity.inputs && !plan_.reached[input]) {
        plan_.reached[input] = true;
        if (!request_.accumulate && Phases == 0) plan_.first_writes[n] |= use.gradient_of;
      }
    }
    if (scratch > 0) {
      plan_.scratch[n] = arena(passing).take(scratch);
      arena(passing).release(plan_.scratch[n], scratch);
    }
    for (std::size_t u = call.first_use; u != call.end_use && !request_.keep_all; ++u) {
      const std::size_t buffer = sweeps_.uses[u].buffer;
      if (last_call_[buffer] != n + 1) continue;
      last_call_[buffer] = 0;
      const Place& place = plan_.places[buffer];
      if (place.space >= Space::workspace && place.space <= Space::kept)
        arena(place.space).release(place.index, size_of(buffer));
    }
  }

  using Memory = Arena<Numbering::buffers>;

  constexpr Memory& arena(Space space) {
    return space == Space::workspace ? workspace_ : space == Space::tile ? tile_ : kept_;
  }

  const Graph<Capacity>& graph_;
  const Sweeps<Capacity>& sweeps_;
  Request request_;
  std::size_t line_;
  Memory workspace_;
  Memory tile_;
  Memory kept_;
  Plan<Capacity, Phases> plan_{};
  std::size_t last_call_[Numbering::buffers]{};  // Plus one.
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
