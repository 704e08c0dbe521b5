// The record of a function: which kernels run on which slots. It exists only during constant evaluation.
#pragma once

#include <cstddef>

#include "constgrad/expr/kernel.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// The most steps in one traced function.
inline constexpr std::size_t max_graph_steps = 2048;

namespace detail {

/// A tensor that a step reads or writes. Its shape is in the trees that use it, which makes a reshape free.
struct Slot {
  enum class Kind : unsigned char { input, integer_input, constant, result };
  Kind kind;
  bool trainable;
  std::size_t size;
  std::size_t source;  // The argument of an input, or where a constant starts among the constants.
};

struct Step {
  const KernelInfo* kernel;
  std::size_t first_operand;
  std::size_t result;
};

/// A mistake that shows only while the function runs on its placeholders.
enum class Flaw : unsigned char { none, index_bounds, forgotten_key, unused_mask };

struct TapeSize {
  std::size_t inputs = 0;
  std::size_t slots = 0;
  std::size_t steps = 0;
  std::size_t operands = 0;
  std::size_t constants = 0;
  std::size_t results = 0;
  Flaw flaw = Flaw::none;  // The first one.
  std::size_t bad_index = 0;
  std::size_t bad_extent = 0;
  std::size_t keyed_dropouts = 0;
  std::size_t keyless_dropouts = 0;  // Layers with dropout that ran without a key.
};

/// Not constexpr, so that the compiler shows the calls that lead to a flaw.
void the_mistake_is_here();

/// The causal mask, which has no numbers and so no slot.
template <class X>
concept IsCausal = X::is_causal;

/// Notes whether a mask is used while a module runs. The watches of nested calls form a list.
struct Watch {
  static constexpr std::size_t causal = ~std::size_t{0};  // Stands for the slot of the mask that has none.
  static constexpr std::size_t nothing = causal - 1;

  std::size_t slot = nothing;
  Watch* outer = nullptr;
  bool read = false;
  bool passed_on = false;  // It reached an attention layer, although it describes something else.
};

/// Not constexpr, so that a runaway loop ends the evaluation early.
void the_graph_has_far_too_many_steps();

/// A function is traced twice: without storage, to count, and then into arrays of just the right size.
struct Tape {
  TapeSize size;
  bool records = false;
  Slot* slots = nullptr;
  Step* steps = nullptr;
  std::size_t* operands = nullptr;
  double* constants = nullptr;
  std::size_t* results = nullptr;
  std::size_t term_count = 0;  // The slot of the first count that a loss is divided by, if not zero.
  bool fuses = true;           // If false, each operation is a step of its own, as a picture of the graph needs.
  Watch* watches = nullptr;
  std::size_t attentions = 0;
  bool key_is_optional = false;  // The library added the key to the arguments, and the function did not take it.

  constexpr void note_flaw(Flaw flaw, std::size_t index = 0, std::size_t extent = 0) {
#if defined(CONSTGRAD_EXPLAIN)
    if (flaw != Flaw::none) detail::the_mistake_is_here();
#endif
    if (size.flaw != Flaw::none) return;
    size.flaw = flaw;
    size.bad_index = index;
    size.bad_extent = extent;
  }

  constexpr void note_read(std::size_t slot) const {
    for (Watch* watch = watches; watch != nullptr; watch = watch->outer)
      watch->read = watch->read || watch->slot == slot;
  }

  constexpr std::size_t add_slot(const Slot& slot) {
    if (records) slots[size.slots] = slot;
    return size.slots++;
  }

  template <class T>
  constexpr std::size_t add_constant(const T* numbers, std::size_t count) {
    for (std::size_t i = 0; records && i < count; ++i) constants[size.constants + i] = static_cast<double>(numbers[i]);
    size.constants += count;
    return add_slot({Slot::Kind::constant, false, count, size.constants - count});
  }

  constexpr std::size_t add_step(const KernelInfo* kernel, const std::size_t* operand_slots) {
    if (records) {
      steps[size.steps] = {kernel, size.operands, size.slots};
      for (std::size_t k = 0; k < kernel->operands; ++k) operands[size.operands + k] = operand_slots[k];
    }
    if (++size.steps > 2 * max_graph_steps) the_graph_has_far_too_many_steps();
    size.operands += kernel->operands;
    return add_slot({Slot::Kind::result, false, kernel->result_size, 0});
  }
};

/// A finished tape. The inputs are its first slots.
template <TapeSize Size>
struct Recording {
  static constexpr TapeSize size = Size;
  Slot slots[Size.slots + 1];
  Step steps[Size.steps + 1];
  std::size_t operands[Size.operands + 1];
  double constants[Size.constants + 1];
  std::size_t results[Size.results];  // Distinct slots, each written by a step. Gradients are of the first.
};

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
