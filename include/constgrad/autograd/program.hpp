// Unrolls a planned tape into direct calls of its kernels.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "constgrad/autograd/frame.hpp"
#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/kernel.hpp"
#include "constgrad/expr/plan.hpp"
#include "constgrad/kernels/loops.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

// Outlined kernels depend on the tree alone, so equal layers share their code.
template <class Tree, class... Pointers>
CONSTGRAD_OUTLINE constexpr void outlined_forward(Pointers... pointers) {
  Kernel<Tree>::forward(pointers...);
}
template <class Tree, Writes To, class... Pointers>
CONSTGRAD_OUTLINE constexpr void outlined_backward(Pointers... pointers) {
  Kernel<Tree>::template backward<To>(pointers...);
}

template <class T, std::size_t Count>
constexpr std::array<T, Count> converted(const double (&numbers)[Count]) {
  std::array<T, Count> result{};
  for (std::size_t i = 0; i < Count; ++i) result[i] = static_cast<T>(numbers[i]);
  return result;
}

template <class Trace, class Asked = Ask<>>
class Program {
  using T = typename Trace::Number;
  static constexpr std::size_t chunk = 32;

 public:
  static constexpr auto plan =
      Planner<Trace::size>(Trace::tape, Asked::request, kernels::divide_up(cache_line, sizeof(T))).plan();
  /// The kernels share one region of scratch memory, after the tensors.
  static constexpr std::size_t scratch_start = round_up(plan.tensors_size, kernels::divide_up(cache_line, sizeof(T)));

  static constexpr std::size_t workspace_size() {
    constexpr std::size_t scratch = most_scratch(std::make_index_sequence<plan.scratching_count>{});
    return scratch == 0 ? plan.tensors_size : scratch_start + scratch;
  }

  /// Computes the result and the requested gradients.
  /// Backward starts from `seed`, the gradient of the result, and is left out if `goes_back()` is false after forward.
  template <class Frame, class GoesBack = std::true_type>
  CONSTGRAD_INLINE static constexpr void run(Frame& frame, const T* seed = nullptr, GoesBack goes_back = {}) {
    frame.seed = seed;
    CONSTGRAD_READABLE(numbers, constants);
    frame.constants = numbers.data();
    sweep<false, plan.forward_count>(frame);
    if (!goes_back()) return;
    sweep<true, plan.backward_count>(frame);
    if constexpr (Asked::request.arguments != 0 && !Asked::request.accumulate)
      clear_unreached(frame, std::make_index_sequence<Trace::size.inputs>{});
  }

 private:
  static constexpr auto constants = converted<T>(Trace::tape.constants);

  template <std::size_t Index>
  using KernelAt = Kernel<TreeOf<Trace::tape.steps[Index].kernel>>;

  template <std::size_t... N>
  static constexpr std::size_t most_scratch(std::index_sequence<N...> /*positions*/) {
    return std::max({std::size_t{0}, KernelAt<plan.scratching[N]>::template scratch_size<0>()...,
                     KernelAt<plan.scratching[N]>::template scratch_size<plan.writes[plan.scratching[N]].wanted>()...});
  }

  /// A small kernel of a short program is inlined, so that its tensors stay in registers.
  template <class Tree, class... Leaves>
  static constexpr bool is_inlined(List<Leaves...> /*leaves*/) {
    const std::size_t elements = (Tree::Shape::size + ... + Leaves::Shape::size);
    if (plan.forward_count > chunk)
      return elements == Tree::leaf_count + 1 && (!Tree::cut || plan.forward_count <= 4 * chunk);
    return elements <= 1024 || (Kernel<Tree>::multiply_adds > 0 && Tree::Shape::size <= 256);
  }

  template <bool Backward, std::size_t Index, class Frame, std::size_t... K>
  CONSTGRAD_INLINE static constexpr void step(const Frame& frame, std::index_sequence<K...> /*operands*/) {
    constexpr Step at = Trace::tape.steps[Index];
    using Tree = TreeOf<at.kernel>;
    constexpr bool inlined = is_inlined<Tree>(typename Tree::Leaves{});
    constexpr std::size_t operands[]{Trace::tape.operands[at.first_operand + K]...};
    T* const y = frame.template writable<plan.value[at.result]>();
    constexpr bool borrows = at.kernel->scratches && workspace_size() > scratch_start;
    const Room<T> room{frame.template writable<plan.saved[Index]>(),
                       borrows ? frame.workspace + scratch_start : nullptr};
    if constexpr (Backward) {
      const T* const dy = frame.template readable<plan.gradient[at.result]>();
      const std::array dx{frame.template writable<plan.gradient[operands[K]]>()...};
      if constexpr (inlined) {
        Kernel<Tree>::template backward<plan.writes[Index]>(dy, y, room, dx,
                                                            frame.template readable<plan.value[operands[K]]>()...);
      } else {
        detail::outlined_backward<Tree, plan.writes[Index]>(dy, y, room, dx,
                                                            frame.template readable<plan.value[operands[K]]>()...);
      }
    } else if constexpr (inlined) {
      Kernel<Tree>::forward(y, room, frame.template readable<plan.value[operands[K]]>()...);
    } else {
      detail::outlined_forward<Tree>(y, room, frame.template readable<plan.value[operands[K]]>()...);
    }
  }

  template <bool Backward, std::size_t Position>
  static constexpr std::size_t step_at = Backward ? plan.backward[Position] : plan.forward[Position];

  template <bool Backward, std::size_t First, class Frame, std::size_t... I>
  CONSTGRAD_INLINE static constexpr void steps([[maybe_unused]] const Frame& frame,
                                               std::index_sequence<I...> /*positions*/) {
    (step<Backward, step_at<Backward, First + I>>(
         frame, std::make_index_sequence<Trace::tape.steps[step_at<Backward, First + I>].kernel->operands>{}),
     ...);
  }

  template <bool Backward, std::size_t First, std::size_t Count, class Frame>
  CONSTGRAD_OUTLINE static constexpr void outlined_steps(const Frame& frame) {
    steps<Backward, First>(frame, std::make_index_sequence<Count>{});
  }

  template <bool Backward, std::size_t Count, class Frame, std::size_t... Chunk>
  CONSTGRAD_INLINE static constexpr void chunks(const Frame& frame, std::index_sequence<Chunk...> /*chunks*/) {
    (outlined_steps<Backward, Chunk * chunk, kernels::smaller(chunk, Count - (Chunk * chunk))>(frame), ...);
  }

  /// Optimisers take more than linear time in a function's length, so a long sweep is split.
  template <bool Backward, std::size_t Count, class Frame>
  CONSTGRAD_INLINE static constexpr void sweep(const Frame& frame) {
    if constexpr (Count <= chunk) {
      steps<Backward, 0>(frame, std::make_index_sequence<Count>{});
    } else {
      chunks<Backward, Count>(frame, std::make_index_sequence<kernels::divide_up(Count, chunk)>{});
    }
  }

  template <std::size_t Count>
  CONSTGRAD_INLINE static constexpr bool clear([[maybe_unused]] T* gradient) {
    if constexpr (Count > 0) {
      if (gradient != nullptr) kernels::fill<Count>(gradient, T{0});
    }
    return true;
  }

  /// A null gradient is one that the caller has no room for, since its tensor is not trained.
  template <class Frame, std::size_t... I>
  CONSTGRAD_INLINE static constexpr void clear_unreached(const Frame& frame, std::index_sequence<I...> /*inputs*/) {
    // A list, because clang limits a fold to 256 terms.
    [[maybe_unused]] const bool done[]{
        true, clear<(plan.unreached[I] ? Trace::tape.slots[I].size : 0)>(frame.gradients[I])...};
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
