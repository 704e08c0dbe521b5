// Lets equal steps share one result. Nested derivatives repeat many, and so does a function that calls a model twice.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/tape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Points each operand at the first of the slots that are equal to it; planning then drops the steps that nobody reads.
/// Candidates come from a small table in which a newer one replaces an older, so the pass is linear and may miss a few.
template <TapeSize Size>
constexpr Recording<Size> merge_equal_steps(Recording<Size> tape) {
  constexpr std::size_t buckets = 509;
  std::size_t literals[buckets]{};  // A slot, or a step, plus one.
  std::size_t steps[buckets]{};
  std::size_t first_equal[Size.slots]{};
  const auto bits = [&](std::size_t slot) {
    return std::bit_cast<std::uint64_t>(tape.constants[tape.slots[slot].source]);
  };
  for (std::size_t slot = 0; slot < Size.slots; ++slot) {
    first_equal[slot] = slot;
    if (tape.slots[slot].kind != Slot::Kind::constant || tape.slots[slot].size != 1) continue;
    std::size_t& seen = literals[bits(slot) % buckets];
    if (seen == 0 || bits(seen - 1) != bits(slot)) seen = slot + 1;
    first_equal[slot] = seen - 1;
  }
  for (std::size_t i = 0; i < Size.steps; ++i) {
    const Step& step = tape.steps[i];
    std::size_t* const operands = tape.operands + step.first_operand;
    std::size_t hash = step.kernel->result_size;
    for (std::size_t k = 0; k < step.kernel->operands; ++k) {
      operands[k] = first_equal[operands[k]];
      hash = ((hash * 131) + operands[k]) % buckets;
    }
    std::size_t& seen = steps[hash];
    const Step& earlier = tape.steps[seen == 0 ? i : seen - 1];
    bool equal = seen != 0 && CONSTGRAD_KNOWN_TRUE(earlier.kernel == step.kernel);
    for (std::size_t k = 0; equal && k < step.kernel->operands; ++k)
      equal = tape.operands[earlier.first_operand + k] == operands[k];
    if (equal) {
      first_equal[step.result] = earlier.result;
    } else {
      seen = i + 1;
    }
  }
  return tape;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
