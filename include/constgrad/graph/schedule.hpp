// The pass that orders the calls of a tiled graph into stages.
//
// Even stages run once. Odd ones are phases, which run on each tile. What a phase adds up over the rows is complete
// only in the next stage. Usually the gradient of such a total does not depend on the model, as that of a mean does
// not. Then forward and backward fall into one phase, and a tile's activations never leave the cache.
#pragma once

#include <cstddef>

#include "constgrad/graph/differentiate.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Gives each call the latest stage that the fewest phases allow, so that few values must outlive their tile.
template <TapeSize Capacity>
constexpr Sweeps<Capacity> schedule(const Graph<Capacity>& graph, const Sweeps<Capacity>& sweeps) {
  using Result = Sweeps<Capacity>;
  const auto parity = [&](const KernelCall& call) { return graph.steps[call.step].rows == AxisFate::absent ? 0U : 1U; };

  // A phase that reads a total comes after the stage in which that is complete.
  const auto is_total = [&](const KernelCall& call, std::size_t buffer) {
    if (parity(call) == 0) return false;
    if (buffer >= Result::saved) return graph.steps[call.step].rows == AxisFate::maximum;
    return graph.slot_table[buffer % Capacity.slot_count].row_stride == 0;
  };

  Result result = sweeps;
  result.phases = 1;
  std::size_t ready[Result::buffers]{};
  for (std::size_t n = 0; n != sweeps.call_count; ++n) {
    const KernelCall& call = sweeps.calls[n];
    std::size_t stage = 0;
    for (std::size_t u = call.first_use; u != call.end_use; ++u) {
      if (!sweeps.uses[u].writes && ready[sweeps.uses[u].buffer] > stage) stage = ready[sweeps.uses[u].buffer];
    }
    stage += (stage + parity(call)) % 2;
    for (std::size_t u = call.first_use; u != call.end_use; ++u) {
      const Use& use = sweeps.uses[u];
      const std::size_t complete = stage + (use.writes && is_total(call, use.buffer) ? 1 : 0);
      if (use.writes && complete > ready[use.buffer]) ready[use.buffer] = complete;
    }
    if (stage > 2 * result.phases) result.phases = (stage + 1) / 2;
  }

  const std::size_t last = 2 * result.phases;
  std::size_t stages[(2 * Capacity.steps) + 1]{};
  std::size_t lead[Result::buffers]{};  // How many stages before the last a buffer is first read.
  for (std::size_t n = sweeps.call_count; n-- > 0;) {
    const KernelCall& call = sweeps.calls[n];
    std::size_t ahead = 0;
    for (std::size_t u = call.first_use; u != call.end_use; ++u) {
      const Use& use = sweeps.uses[u];
      const std::size_t needed = use.writes ? lead[use.buffer] + (is_total(call, use.buffer) ? 1 : 0) : 0;
      if (needed > ahead) ahead = needed;
    }
    ahead += (ahead + parity(call)) % 2;
    stages[n] = last - ahead;
    for (std::size_t u = call.first_use; u != call.end_use; ++u) {
      if (!sweeps.uses[u].writes && ahead > lead[sweeps.uses[u].buffer]) lead[sweeps.uses[u].buffer] = ahead;
    }
  }

  std::size_t next = 0;
  for (std::size_t stage = 0; stage <= last; ++stage) {
    for (std::size_t n = 0; n != sweeps.call_count; ++n) {
      if (stages[n] != stage) continue;
      result.calls[next] = sweeps.calls[n];
      result.calls[next++].stage = stage;
    }
  }
  return result;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
