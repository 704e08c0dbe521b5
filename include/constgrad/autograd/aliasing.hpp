// What a call must know to write its results into memory that it also reads.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/core/tensor.hpp"
#include "constgrad/run/one_core.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The inputs that a forward pass still reads once it has begun to write a result.
template <class Trace>
class LateInputs {
  struct Found {
    std::size_t inputs[Trace::graph.size.inputs + 1];
    std::size_t count;
    bool has_data;  // One of them is a tensor or number among the arguments, and not part of a model.
  };

  static constexpr Found find() {
    const auto& graph = Fused<Trace>::graph;
    bool late[Trace::graph.size.slot_count]{};
    bool writing = OnOneCore<Trace>::is_tiled;
    for (std::size_t n = 0; n != graph.size.steps; ++n) {
      const Step& step = graph.steps[n];
      writing = writing || detail::is_result(graph, step.result);
      for (std::size_t k = 0; writing && k < step.kernel->operands; ++k)
        late[graph.operands[step.first_operand + k]] = true;
    }
    Found result{};
    for (std::size_t i = 0; i != Trace::graph.size.inputs; ++i) {
      const Slot& slot = Trace::graph.slot_table[i];
      if (!late[i] || slot.kind != Slot::Kind::input) continue;
      result.inputs[result.count++] = i;
      result.has_data = result.has_data || !Trace::is_model[slot.source];
    }
    return result;
  }

  static constexpr Found found = find();

  template <std::size_t Input, std::size_t Size = Trace::graph.slot_table[Input].size, class T>
  CONSTGRAD_INLINE static constexpr bool overlaps(const auto& inputs, const T* result, std::size_t size) {
    return detail::overlap(inputs[Input], Size, result, size);
  }

  template <std::size_t... N>
  CONSTGRAD_INLINE static constexpr bool any_overlaps([[maybe_unused]] const auto& inputs,
                                                      [[maybe_unused]] const auto* result,
                                                      [[maybe_unused]] std::size_t size,
                                                      std::index_sequence<N...> /*positions*/) {
    // A list, because clang limits a fold to 256 terms.
    bool any = false;
    [[maybe_unused]] const bool done[]{true, (any = any || overlaps<found.inputs[N]>(inputs, result, size))...};
    return any;
  }

 public:
  static constexpr bool has_data = found.has_data;

  /// Whether one of them shares memory with the `size` numbers at `result`.
  CONSTGRAD_INLINE static constexpr bool overlap(const auto& inputs, const auto* result, std::size_t size) {
    return any_overlaps(inputs, result, size, std::make_index_sequence<found.count>{});
  }
};

/// Whether two tensors, views, numbers or models share memory.
template <class A, class B>
CONSTGRAD_INLINE constexpr bool share_memory(const A& a, const B& b) {
  constexpr auto extent = []<class X>(const X& x) CONSTGRAD_LAMBDA -> std::pair<const void*, std::size_t> {
    if constexpr (Data<X>) {
      return {x.data(), X::size() * sizeof(*x.data())};
    } else {
      return {&x, std::is_empty_v<X> ? 0 : sizeof(X)};
    }
  };
  const auto [a_start, a_bytes] = extent(a);
  const auto [b_start, b_bytes] = extent(b);
  if (a_bytes == 0 || b_bytes == 0) return false;
  if (std::is_constant_evaluated()) return a_start == b_start;
  return detail::overlap(static_cast<const char*>(a_start), a_bytes, static_cast<const char*>(b_start), b_bytes);
}

/// Refuses destinations of which two share memory.
template <class First, class... Rest>
CONSTGRAD_INLINE constexpr void check_apart([[maybe_unused]] const First& first, const Rest&... rest) {
  if constexpr (sizeof...(Rest) > 0) {
    if ((detail::share_memory(first, rest) || ...)) detail::reject_input("constgrad: two results share memory");
    detail::check_apart(rest...);
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
