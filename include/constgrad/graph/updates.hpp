// The pass that makes the new values of buffers further results, for a caller that will keep them.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/graph/simplify.hpp"
#include "constgrad/reflect/traversal.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// What becomes of the updates to the buffers of a model that is the first argument.
template <std::size_t Most>
struct Commits {
  std::size_t inputs[Most + 1];
  std::size_t values[Most + 1];
  std::size_t starts[Most + 2];  // If the values lie one after another.
  std::size_t count;
  bool replaces_twice;
  bool is_nested;
};

template <class M, TapeSize Capacity>
constexpr Commits<Capacity.updates> find_commits(const Graph<Capacity>& graph) {
  Commits<Capacity.updates> found{};
  for (std::size_t i = 0; i != Capacity.updates; ++i) {
    const Update& update = graph.updates[i];
    if (update.input >= tensor_count<M> || tensor_table<M>[update.input].frozen) continue;
    std::size_t at = 0;
    while (at < found.count && found.inputs[at] != update.input) ++at;
    found.is_nested = found.is_nested || update.kind == Update::Kind::nested;
    found.replaces_twice = found.replaces_twice || (at < found.count && update.kind == Update::Kind::replaces);
    found.inputs[at] = update.input;
    found.values[at] = update.value;
    found.starts[at + 1] = found.starts[at] + graph.slot_table[update.input].size;
    if (at == found.count) ++found.count;
  }
  return found;
}

template <class Trace, class M>
inline constexpr auto commits_of = detail::find_commits<M>(Trace::recorded);

template <TapeSize Capacity>
constexpr Graph<Capacity> with_results(Graph<Capacity> graph, const Commits<Capacity.updates>& commits) {
  for (std::size_t i = 0; i != commits.count; ++i) graph.results[graph.size.results++] = commits.values[i];
  return graph;
}

template <class Trace, class M>
struct WithUpdates {
  using Number = typename Trace::Number;
  static constexpr std::size_t own_results = Trace::own_results;
  static constexpr auto recorded = detail::with_results(Trace::recorded, commits_of<Trace, M>);
};

/// The graph of a training step on `M`.
template <class Trace, class M>
using Updating = std::conditional_t<commits_of<Trace, M>.count == 0, Trace, Simplified<WithUpdates<Trace, M>>>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
