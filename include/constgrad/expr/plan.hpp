// The passes over a tape: what runs, which gradients are needed, and where every tensor lives.
#pragma once

#include <cstddef>
#include <cstdint>

#include "constgrad/expr/arena.hpp"
#include "constgrad/expr/operation.hpp"
#include "constgrad/expr/tape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// What is asked of a traced function.
struct Request {
  std::uint64_t arguments = 0;  // One bit for each argument whose gradient is wanted.
  bool accumulate = false;      // Add to those gradients, instead of overwriting them.
  bool keep_all = false;        // Reuse no memory, so that every value and gradient can be read afterwards.
  bool by_input = false;        // The bits stand for single tensors, not for whole arguments.
};

/// A request as a type.
template <std::uint64_t Arguments = 0, bool Accumulate = false, bool KeepAll = false, bool ByInput = false>
struct Ask {
  static constexpr Request request{Arguments, Accumulate, KeepAll, ByInput};
};

template <std::size_t... Index>
inline constexpr std::uint64_t bits_at = ((std::uint64_t{1} << Index) | ...);

/// Asks for the gradients of the arguments at these positions.
template <bool Accumulate, std::size_t... Index>
using GradientsOf = Ask<bits_at<Index...>, Accumulate>;

/// Asks that the gradients of a set of inputs be added to what is there.
template <OperandSet Inputs>
using AddToInputs = Ask<Inputs, true, false, true>;

struct Place {
  enum class Space : unsigned char { nowhere, workspace, input, integer_input, constant, input_gradient, result, seed };
  Space space;
  std::size_t index;
  std::size_t argument = 0;  // Of an integer input.
};

template <TapeSize Size>
struct Plan {
  std::size_t forward[Size.steps + 1];  // The steps that run, in order.
  std::size_t forward_count;
  std::size_t backward[Size.steps + 1];
  std::size_t backward_count;
  std::size_t scratching[Size.steps + 1];  // The steps that may need scratch memory.
  std::size_t scratching_count;
  Writes writes[Size.steps + 1];
  Place saved[Size.steps + 1];
  Place value[Size.slots + 1];
  Place gradient[Size.slots + 1];
  bool unreached[Size.inputs + 1];  // A wanted gradient that no step writes, and so is zero.
  std::size_t tensors_size;         // The part of the workspace that holds values and gradients.
  std::size_t multiply_adds;
};

template <TapeSize Size>
class Planner {
  using Space = Place::Space;

 public:
  constexpr Planner(const Recording<Size>& tape, Request request, std::size_t line)
      : tape_(tape), request_(request), arena_(line) {}

  constexpr Plan<Size> plan() {
    place_inputs();
    choose_forward_steps();
    choose_backward_steps();
    lay_out_forward();
    lay_out_backward();
    plan_.tensors_size = arena_.peak();
    return plan_;
  }

 private:
  constexpr void place_inputs() {
    for (std::size_t i = 0; i < Size.slots; ++i) {
      const Slot& slot = tape_.slots[i];
      if (slot.kind == Slot::Kind::result) continue;
      if (slot.kind == Slot::Kind::constant) {
        plan_.value[i] = {Space::constant, slot.source};
      } else if (slot.kind == Slot::Kind::integer_input) {
        plan_.value[i] = {Space::integer_input, i, slot.source};
      } else {
        plan_.value[i] = {Space::input, i};
        const bool requested = contains(request_.arguments, request_.by_input ? i : slot.source);
        varies_[i] = requested && slot.trainable;
        plan_.unreached[i] = requested && !request_.accumulate;
        if (requested) plan_.gradient[i] = {Space::input_gradient, i};
      }
    }
  }

  /// Drops the steps that the result does not depend on, and finds the slots that depend on a wanted argument.
  constexpr void choose_forward_steps() {
    for (std::size_t i = 0; i < Size.results; ++i) {
      readers_[tape_.results[i]] = 1;
      plan_.value[tape_.results[i]] = {Space::result, i};
    }
    for (std::size_t i = Size.steps; i-- > 0;) {
      const Step& step = tape_.steps[i];
      if (readers_[step.result] == 0) continue;
      for (std::size_t k = 0; k < step.kernel->operands; ++k) ++readers_[tape_.operands[step.first_operand + k]];
    }
    for (std::size_t i = 0; i < Size.steps; ++i) {
      const Step& step = tape_.steps[i];
      if (readers_[step.result] == 0) continue;
      plan_.forward[plan_.forward_count++] = i;
      plan_.multiply_adds += step.kernel->multiply_adds;
      if (step.kernel->scratches) plan_.scratching[plan_.scratching_count++] = i;
      OperandSet varying = 0;
      for (std::size_t k = 0; k < step.kernel->operands; ++k) {
        if (varies_[tape_.operands[step.first_operand + k]]) varying |= OperandSet{1} << k;
      }
      plan_.writes[i].wanted = varying & step.kernel->differentiable;
      varies_[step.result] = plan_.writes[i].wanted != 0;
    }
  }

  /// Keeps the steps that a gradient reaches, and makes the first write to each gradient a store.
  constexpr void choose_backward_steps() {
    reached_[tape_.results[0]] = true;
    for (std::size_t n = plan_.forward_count; n-- > 0;) {
      const std::size_t i = plan_.forward[n];
      const Step& step = tape_.steps[i];
      Writes& writes = plan_.writes[i];
      if (!reached_[step.result]) writes.wanted = 0;
      if (writes.wanted == 0) continue;
      plan_.backward[plan_.backward_count++] = i;
      writes.guarded = step.kernel->chooses || (feeds_choice_[step.result] && step.kernel->passes_zeros);
      if (step.kernel->reads_result) ++readers_[step.result];
      for (std::size_t k = 0; k < step.kernel->operands; ++k) {
        const std::size_t operand = tape_.operands[step.first_operand + k];
        if (contains(step.kernel->read_operands, k)) ++readers_[operand];
        if (writes.guarded) feeds_choice_[operand] = true;
        if (!contains(writes.wanted, k) || reached_[operand]) continue;
        reached_[operand] = true;
        if (operand < Size.inputs) plan_.unreached[operand] = false;
        if (operand >= Size.inputs || !request_.accumulate) writes.first |= OperandSet{1} << k;
      }
    }
  }

  constexpr void lay_out_forward() {
    for (std::size_t n = 0; n < plan_.forward_count; ++n) {
      const std::size_t i = plan_.forward[n];
      const Step& step = tape_.steps[i];
      if (plan_.value[step.result].space != Space::result) plan_.value[step.result] = take(step.kernel->result_size);
      if (step.kernel->saved_size > 0) {
        plan_.saved[i] = take(step.kernel->saved_size);
        if (plan_.writes[i].wanted == 0) release(plan_.saved[i].index, step.kernel->saved_size);
      }
      finish_reading(step, ~OperandSet{0});
    }
  }

  constexpr void lay_out_backward() {
    if (plan_.backward_count > 0) plan_.gradient[tape_.results[0]] = {Space::seed, 0};
    for (std::size_t n = 0; n < plan_.backward_count; ++n) {
      const std::size_t i = plan_.backward[n];
      const Step& step = tape_.steps[i];
      for (std::size_t k = 0; k < step.kernel->operands; ++k) {
        const std::size_t operand = tape_.operands[step.first_operand + k];
        if (operand >= Size.inputs && detail::contains(plan_.writes[i].first, k)) {
          plan_.gradient[operand] = take(tape_.slots[operand].size);
        }
      }
      if (n > 0) release(plan_.gradient[step.result].index, step.kernel->result_size);
      if (step.kernel->saved_size > 0) release(plan_.saved[i].index, step.kernel->saved_size);
      if (step.kernel->reads_result) finish_reading(step.result);
      finish_reading(step, step.kernel->read_operands);
    }
  }

  constexpr Place take(std::size_t size) { return {Space::workspace, arena_.take(size)}; }

  constexpr void release(std::size_t start, std::size_t size) {
    if (!request_.keep_all) arena_.release(start, size);
  }

  constexpr void finish_reading(std::size_t slot) {
    if (--readers_[slot] == 0 && plan_.value[slot].space == Space::workspace) {
      release(plan_.value[slot].index, tape_.slots[slot].size);
    }
  }
  constexpr void finish_reading(const Step& step, OperandSet operands) {
    for (std::size_t k = 0; k < step.kernel->operands; ++k) {
      if (contains(operands, k)) finish_reading(tape_.operands[step.first_operand + k]);
    }
  }

  const Recording<Size>& tape_;
  Request request_;
  Arena<3 * Size.steps> arena_;
  Plan<Size> plan_{};
  std::size_t readers_[Size.slots + 1]{};  // Reads that are still to come, forward and backward.
  bool varies_[Size.slots + 1]{};
  bool reached_[Size.slots + 1]{};
  bool feeds_choice_[Size.slots + 1]{};  // A later step may leave some of its elements out.
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
