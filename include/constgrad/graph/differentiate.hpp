// The pass that follows the forward steps of a graph with its backward steps. Every derivative stands on it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "constgrad/expr/operation.hpp"
#include "constgrad/expr/tape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// What is asked of a graph.
struct Request {
  std::uint64_t arguments = 0;  // One bit for each argument whose gradient is wanted.
  bool accumulate = false;      // Add to those gradients, instead of overwriting them.
  bool keep_all = false;        // Fuse nothing and reuse no memory, so that every value and gradient can be read.
  bool by_input = false;        // The bits stand for single tensors, not for whole arguments.

  [[nodiscard]] constexpr bool wants(const Slot& input, std::size_t number) const {
    return input.kind == Slot::Kind::input && detail::contains(arguments, by_input ? number : input.source);
  }
};

/// A request as a type.
template <std::uint64_t Arguments = 0, bool Accumulate = false, bool KeepAll = false, bool ByInput = false>
struct Ask {
  static constexpr Request request{Arguments, Accumulate, KeepAll, ByInput};
};

/// Asks for the gradients of the arguments at these positions.
template <bool Accumulate, std::size_t... Index>
using GradientsOf = Ask<constgrad::operands(Index...), Accumulate>;

/// Asks that the gradients of a set of inputs be added to what is there.
template <OperandSet Inputs>
using AddToInputs = Ask<Inputs, true, false, true>;

/// One call of a step's forward or backward kernel.
struct KernelCall {
  std::size_t step;
  bool backward;
  Writes writes;
  std::size_t first_use;
  std::size_t end_use;
  std::size_t stage = 0;
};

/// A call reads or writes a buffer.
struct Use {
  std::size_t buffer;
  bool writes = false;
  OperandSet gradient_of = 0;  // The operand, if it writes the gradient of one.
};

/// Both sweeps as one list of calls, each with the buffers that it uses.
template <TapeSize Capacity>
struct Sweeps {
  // The buffers are numbered: the slots' values, then their gradients, and then what steps save for backward.
  static constexpr std::size_t gradients = Capacity.slot_count;
  static constexpr std::size_t saved = 2 * Capacity.slot_count;
  static constexpr std::size_t buffers = saved + Capacity.steps;

  KernelCall calls[(2 * Capacity.steps) + 1];
  Use uses[(3 * Capacity.operands) + (5 * Capacity.steps) + 1];
  std::size_t call_count;
  std::size_t use_count;
  std::size_t forward_count;
  std::size_t phases;  // How often it goes through the tiles.
};

/// The gradients that each step's backward kernel writes: those on a way from a wanted input to the first result.
template <TapeSize Capacity>
constexpr void choose_gradients(const Graph<Capacity>& graph, Request request, Writes* writes) {
  bool varies[Capacity.slot_count]{};
  for (std::size_t i = 0; i != Capacity.inputs; ++i)
    varies[i] = graph.slot_table[i].trainable && request.wants(graph.slot_table[i], i);
  for (std::size_t i = 0; i != graph.size.steps; ++i) {
    const Step& step = graph.steps[i];
    OperandSet varying = 0;
    for (std::size_t k = 0; k < step.kernel->operands; ++k) {
      if (varies[graph.operands[step.first_operand + k]]) varying |= OperandSet{1} << k;
    }
    writes[i].wanted = varying & step.kernel->differentiable;
    varies[step.result] = writes[i].wanted != 0;
  }

  bool reached[Capacity.slot_count]{};
  bool feeds_choice[Capacity.slot_count]{};  // A later step may leave some of its elements out.
  reached[graph.results[0]] = true;
  for (std::size_t i = graph.size.steps; i-- > 0;) {
    const Step& step = graph.steps[i];
    Writes& own = writes[i];
    if (!reached[step.result]) own.wanted = 0;
    if (own.wanted == 0) continue;
    own.guarded = step.kernel->chooses || (feeds_choice[step.result] && step.kernel->passes_zeros);
    for (std::size_t k = 0; k < step.kernel->operands; ++k) {
      const std::size_t operand = graph.operands[step.first_operand + k];
      if (own.guarded && !detail::contains(step.kernel->product_operands, k)) feeds_choice[operand] = true;
      if (((own.wanted >> k) & 1U) != 0) reached[operand] = true;
    }
  }
}

template <TapeSize Capacity>
constexpr Sweeps<Capacity> differentiate(const Graph<Capacity>& graph, Request request) {
  using Result = Sweeps<Capacity>;
  Writes writes[Capacity.steps]{};
  if (request.arguments != 0) detail::choose_gradients(graph, request, writes);

  Result sweeps{};
  Use* const uses = sweeps.uses;
  std::size_t used = 0;
  for (std::size_t i = 0; i != graph.size.steps; ++i) {
    const Step& step = graph.steps[i];
    const KernelInfo& kernel = *step.kernel;
    const std::size_t first = used;
    for (std::size_t k = 0; k < kernel.operands; ++k) uses[used++] = {graph.operands[step.first_operand + k]};
    uses[used++] = {step.result, true};
    if (kernel.saved_size > 0 && (kernel.kind != KernelKind::layer || writes[i].wanted != 0))
      uses[used++] = {Result::saved + i, true};
    sweeps.calls[i] = KernelCall{i, false, {}, first, used};
  }
  sweeps.call_count = sweeps.forward_count = graph.size.steps;

  for (std::size_t i = graph.size.steps; i-- > 0;) {
    if (writes[i].wanted == 0) continue;
    const Step& step = graph.steps[i];
    const KernelInfo& kernel = *step.kernel;
    const std::size_t* const operands = graph.operands + step.first_operand;
    const Reads reads = kernel.reads(writes[i].wanted);
    const std::size_t first = used;
    uses[used++] = {Result::gradients + step.result};
    if (reads.result) uses[used++] = {step.result};
    if (kernel.saved_size > 0) uses[used++] = {Result::saved + i};
    const OperandSet early = writes[i].wanted & ~kernel.product_operands;
    for (std::size_t k = 0; k < kernel.operands; ++k) {
      const OperandSet operand = OperandSet{1} << k;
      if ((reads.operands & operand) != 0) uses[used++] = {operands[k]};
      if ((early & operand) != 0) uses[used++] = {Result::gradients + operands[k], true, operand};
    }
    for (OperandSet late = writes[i].wanted & ~early; late != 0; late &= late - 1) {
      const int k = std::countr_zero(late);
      uses[used++] = {Result::gradients + operands[k], true, constgrad::operands(k)};
    }
    sweeps.calls[sweeps.call_count++] = KernelCall{i, true, writes[i], first, used};
  }
  sweeps.use_count = used;
  return sweeps;
}

template <class G, class Asked>
inline constexpr auto sweeps_of = detail::differentiate(G::graph, Asked::request);

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
