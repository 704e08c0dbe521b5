// The record of a function: which kernels run on which slots. It exists only during constant evaluation.
#pragma once

#include <cstddef>

#include "constgrad/expr/axes.hpp"
#include "constgrad/expr/kernel.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// The most steps in one traced function.
inline constexpr std::size_t max_graph_steps = 2048;

namespace detail {

/// The memory of one value.
struct Slot {
  enum class Kind : unsigned char {
    input,
    integer_input,
    constant,
    serial,     // A constant that is not numbered yet: see `Tape::add_serial`.
    row_count,  // A number that follows from how many rows a call has.
    result
  };

  Kind kind;
  bool trainable;
  std::size_t size;
  std::size_t source;      // The argument of an input; where a constant starts among the constants; a row count's law.
  std::size_t length = 0;  // The first size of an argument that may be a batch.
  bool follows_rows = false;   // Its size or number is known to change with the size of the batch.
  std::size_t row_stride = 0;  // If it holds the rows of a tile, it is [outer, rows, row_stride].
};

struct Step {
  const KernelInfo* kernel;
  std::size_t first_operand;
  std::size_t result;
  AxisFate rows = AxisFate::absent;  // Unless they are absent, it runs on each tile.
};

/// A new value for an input, which takes effect after the call, if the caller says so.
struct Update {
  enum class Kind : unsigned char {
    replaces,
    builds_on,  // It starts from the update before it.
    nested      // It was made inside a function that another one repeats or differentiates, and has no value here.
  };

  Kind kind;
  std::size_t input;
  std::size_t value;
};

struct TapeSize {
  std::size_t inputs = 0;
  std::size_t slot_count = 0;
  std::size_t steps = 0;
  std::size_t operands = 0;
  std::size_t constants = 0;
  std::size_t results = 0;
  std::size_t updates = 0;
};

/// The first index that was out of bounds, if `extent` is not zero.
struct BadIndex {
  std::size_t index = 0;
  std::size_t extent = 0;
};

/// Notes whether a slot is read while it is on the tape's list.
struct Watch {
  std::size_t slot;
  Watch* outer = nullptr;
  bool read = false;
};

/// Not constexpr, so that the compiler shows the calls that lead here.
void the_mistake_is_here();

/// Marks the place of a mistake that shows only while a function runs on its placeholders.
constexpr void explain_mistake([[maybe_unused]] bool found = true) {
#if defined(CONSTGRAD_EXPLAIN)
  if (found) detail::the_mistake_is_here();
#endif
}

/// Not constexpr, so that a runaway loop ends the evaluation early.
void the_graph_has_far_too_many_steps();

/// A finished tape, with room for a `Capacity`. Passes take one and give another.
template <TapeSize Capacity>
struct Graph {
  static constexpr TapeSize capacity = Capacity;

  TapeSize size;
  Slot slot_table[Capacity.slot_count + 1];  // The inputs come first. No pass changes the number of a slot.
  Step steps[Capacity.steps + 1];
  std::size_t operands[Capacity.operands + 1];
  double constants[Capacity.constants + 1];
  std::size_t results[Capacity.results + Capacity.updates];  // Each has its own step. Gradients are of the first.
  Update updates[Capacity.updates + 1];

  /// For a pass that writes the steps anew.
  constexpr void clear_steps() { size.steps = size.operands = 0; }

  /// Appends a step, and returns where its operands go.
  constexpr std::size_t* append(const KernelInfo* kernel, std::size_t result, AxisFate rows) {
    steps[size.steps++] = {kernel, size.operands, result, rows};
    size.operands += kernel->operands;
    return operands + (size.operands - kernel->operands);
  }

  [[nodiscard]] constexpr std::size_t multiply_adds() const {
    std::size_t total = 0;
    for (std::size_t i = 0; i != size.steps; ++i) total += steps[i].kernel->multiply_adds;
    return total;
  }
};

/// A function is traced twice: without storage, to count, and then into a graph of just the right size.
struct Tape {
  TapeSize size;
  bool records = false;
  Slot* slot_table = nullptr;
  Step* steps = nullptr;
  std::size_t* operands = nullptr;
  double* constants = nullptr;
  std::size_t* results = nullptr;
  Update* updates = nullptr;
  bool builds_trees = true;  // If false, each operation is a step of its own.
  Watch* watches = nullptr;
  BadIndex bad_index;

  template <TapeSize Capacity>
  constexpr void record_into(Graph<Capacity>& graph) {
    records = true;
    slot_table = graph.slot_table;
    steps = graph.steps;
    operands = graph.operands;
    constants = graph.constants;
    results = graph.results;
    updates = graph.updates;
  }

  constexpr void note_bad_index(std::size_t index, std::size_t extent) {
    detail::explain_mistake();
    if (bad_index.extent == 0) bad_index = {index, extent};
  }

  constexpr void note_read(std::size_t slot) const {
    for (Watch* watch = watches; watch != nullptr; watch = watch->outer)
      watch->read = watch->read || watch->slot == slot;
  }

  constexpr std::size_t add_slot(const Slot& slot) {
    if (records) slot_table[size.slot_count] = slot;
    return size.slot_count++;
  }

  template <class T>
  constexpr std::size_t add_constant(const T* numbers, std::size_t count) {
    for (std::size_t i = 0; records && i < count; ++i) constants[size.constants + i] = static_cast<double>(numbers[i]);
    size.constants += count;
    return add_slot({Slot::Kind::constant, false, count, size.constants - count});
  }

  /// A constant that differs from all other serials. They count from zero, leaving out those that only dead steps read.
  constexpr std::size_t add_serial() { return add_slot({Slot::Kind::serial, false, 1, size.constants++}); }

  constexpr std::size_t add_step(const KernelInfo* kernel, const std::size_t* operand_slots) {
    if (records) {
      steps[size.steps] = {kernel, size.operands, size.slot_count};
      for (std::size_t k = 0; k < kernel->operands; ++k) operands[size.operands + k] = operand_slots[k];
    }
    if (++size.steps > 2 * max_graph_steps) the_graph_has_far_too_many_steps();
    size.operands += kernel->operands;
    return add_slot({Slot::Kind::result, false, kernel->types[kernel->operands].size, 0});
  }

  constexpr void add_update(const Update& update) {
    if (records) updates[size.updates] = update;
    ++size.updates;
  }

  /// The slot with an input's latest update, or its own. While steps are only counted, any slot will do.
  [[nodiscard]] constexpr std::size_t updated(std::size_t input) const {
    std::size_t slot = input;
    for (std::size_t i = 0; records && i != size.updates; ++i)
      slot = updates[i].input == input ? updates[i].value : slot;
    return slot;
  }
};

}  // namespace detail

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
