// The pass that makes a layer one tree: a product joins the elementwise step that alone reads it.
#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/expr/tape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Step `product` takes the place of operand `operand` of step `reader`.
struct Fusion {
  std::size_t reader;
  std::size_t operand;
  std::size_t product;
};

template <std::size_t Most>
struct Fusions {
  Fusion items[Most + 1];
  std::size_t count;
};

template <TapeSize Capacity>
constexpr Fusions<Capacity.steps> find_fusions(const Graph<Capacity>& graph) {
  Fusions<Capacity.steps> found{};
  std::size_t products[Capacity.slot_count]{};  // The product that writes a slot, plus one.
  bool any = false;
  for (std::size_t i = 0; i != graph.size.steps; ++i) {
    const Step& step = graph.steps[i];
    if (step.kernel->kind != KernelKind::product || step.rows == AxisFate::summed) continue;
    products[step.result] = i + 1;
    any = true;
  }
  if (!any) return found;

  std::size_t readers[Capacity.slot_count]{};
  for (std::size_t i = 0; i != graph.size.results; ++i) ++readers[graph.results[i]];
  for (std::size_t i = 0; i != graph.size.steps; ++i) {
    const Step& step = graph.steps[i];
    for (std::size_t k = 0; k < step.kernel->operands; ++k) ++readers[graph.operands[step.first_operand + k]];
  }

  for (std::size_t i = 0; i != graph.size.steps; ++i) {
    const Step& step = graph.steps[i];
    if (step.kernel->kind != KernelKind::elementwise) continue;
    // Of several products, the latest, whose operands are still in the cache.
    Fusion best{i, 0, 0};
    for (std::size_t k = 0; k < step.kernel->operands; ++k) {
      const std::size_t slot = graph.operands[step.first_operand + k];
      if (products[slot] <= best.product || readers[slot] != 1) continue;
      const Step& product = graph.steps[products[slot] - 1];
      const ValueType& sums = product.kernel->result();
      if (product.rows == step.rows && sums == step.kernel->types[k] && sums == step.kernel->result())
        best = {i, k, products[slot]};
    }
    if (best.product != 0) found.items[found.count++] = {i, best.operand, best.product - 1};
  }
  return found;
}

template <TapeSize Capacity>
constexpr Graph<Capacity> fuse(const Graph<Capacity>& graph, const Fusions<Capacity.steps>& fusions,
                               const KernelInfo* const* layers) {
  bool absorbed[Capacity.steps]{};
  for (std::size_t n = 0; n != fusions.count; ++n) absorbed[fusions.items[n].product] = true;

  Graph<Capacity> fused = graph;
  fused.clear_steps();
  std::size_t n = 0;
  for (std::size_t i = 0; i != graph.size.steps; ++i) {
    if (absorbed[i]) continue;
    const Step& step = graph.steps[i];
    const Fusion& fusion = fusions.items[n];
    const bool joins = n < fusions.count && fusion.reader == i;
    std::size_t* next = fused.append(joins ? layers[n++] : step.kernel, step.result, step.rows);
    for (std::size_t k = 0; k < step.kernel->operands; ++k) {
      if (joins && k == fusion.operand) {
        const Step& product = graph.steps[fusion.product];
        for (std::size_t p = 0; p < product.kernel->operands; ++p) *next++ = graph.operands[product.first_operand + p];
      } else {
        *next++ = graph.operands[step.first_operand + k];
      }
    }
  }
  return fused;
}

template <std::size_t Position, class Product>
struct Graft {
  template <class L, std::size_t K>
  using at = std::conditional_t<K == Position, Product, L>;
};

template <const KernelInfo* Reader, std::size_t Operand, const KernelInfo* Product>
using LayerTree = typename WithLeaves<TreeOf<Reader>, Graft<Operand, TreeOf<Product>>>::type;

template <class G>
inline constexpr auto fusions_of = detail::find_fusions(G::graph);

template <class G, class = std::make_index_sequence<fusions_of<G>.count>>
struct Fused;

template <class G>
struct Fused<G, std::index_sequence<>> : G {};

template <class G, std::size_t... N>
struct Fused<G, std::index_sequence<N...>> {
  static constexpr const KernelInfo* layers[sizeof...(N)]{
      Enrolled<LayerTree<G::graph.steps[fusions_of<G>.items[N].reader].kernel, fusions_of<G>.items[N].operand,
                         G::graph.steps[fusions_of<G>.items[N].product].kernel>>::info...};
  static constexpr auto graph = detail::fuse(G::graph, fusions_of<G>, layers);
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
