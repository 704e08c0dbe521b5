// Takes a graph through the remaining passes, and unrolls the plan into direct calls of its kernels.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/graph/fuse.hpp"
#include "constgrad/graph/lay_out.hpp"
#include "constgrad/graph/schedule.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/run/frame.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class Tree, bool IsSavingLayer, class... Pointers>
CONSTGRAD_INLINE constexpr void forward_kernel(Pointers... pointers) {
  if constexpr (IsSavingLayer) {
    Kernel<Tree>::forward_and_save(pointers...);
  } else {
    Kernel<Tree>::forward(pointers...);
  }
}

// Outlined kernels depend on the tree alone, so equal layers share their code.

template <class Tree, bool IsSavingLayer, class... Pointers>
CONSTGRAD_OUTLINE constexpr void outlined_forward(Pointers... pointers) {
  detail::forward_kernel<Tree, IsSavingLayer>(pointers...);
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

template <class T>
inline constexpr std::size_t line_of = kernels::divide_up(cache_line, sizeof(T));

template <class G, class Asked = Ask<>>
class Program {
  using T = typename G::Number;
  using Final = std::conditional_t<Asked::request.keep_all, G, Fused<G>>;
  static constexpr TapeSize capacity = G::graph.capacity;
  using Numbering = Sweeps<capacity>;
  static constexpr std::size_t chunk = 32;

  static constexpr Numbering in_order() {
    if constexpr (requires { requires G::has_phases; }) return detail::schedule(Final::graph, sweeps_of<Final, Asked>);
    return sweeps_of<Final, Asked>;
  }

 public:
  static constexpr const auto& graph = Final::graph;
  static constexpr Numbering sweeps = in_order();
  static constexpr std::size_t phases = sweeps.phases;

 private:
  /// A reduction over a tile's rows leaves its part of the total at the start of its scratch memory.
  static constexpr std::size_t part_size(const KernelCall& call) {
    const Step& step = graph.steps[call.step];
    return call.backward || step.rows <= AxisFate::kept ? 0
                                                        : detail::round_up(2 * step.kernel->result().size, line_of<T>);
  }

  template <const KernelInfo* Info, OperandSet Wanted>
  static constexpr std::size_t scratch_of = Kernel<TreeOf<Info>>::template scratch_size<Wanted>();

  /// The calls that may need scratch memory.
  struct Borrowers {
    std::size_t calls[(2 * capacity.steps) + 1];
    std::size_t count;
  };

  static constexpr Borrowers find_borrowers() {
    Borrowers found{};
    for (std::size_t n = 0; n != sweeps.call_count; ++n) {
      const Step& step = graph.steps[sweeps.calls[n].step];
      if (step.kernel->scratches || step.rows > AxisFate::kept) found.calls[found.count++] = n;
    }
    return found;
  }

  static constexpr Borrowers borrowers = find_borrowers();

  template <std::size_t... N>
  static constexpr auto lay_out(std::index_sequence<N...> /*borrowers*/) {
    constexpr std::size_t sizes[]{scratch_of<graph.steps[sweeps.calls[borrowers.calls[N]].step].kernel,
                                             sweeps.calls[borrowers.calls[N]].writes.wanted>...,
                                  0};
    std::size_t scratch[(2 * capacity.steps) + 1]{};
    for (std::size_t n = 0; n != borrowers.count; ++n)
      scratch[borrowers.calls[n]] = sizes[n] + part_size(sweeps.calls[borrowers.calls[n]]);
    return Layout<capacity, phases>(graph, sweeps, Asked::request, line_of<T>).plan(scratch);
  }

 public:
  static constexpr auto plan = lay_out(std::make_index_sequence<borrowers.count>{});

  /// Makes the calls of one stage. A program without phases has only the first.
  template <std::size_t Stage, class Frame>
  CONSTGRAD_INLINE static constexpr void run_stage(Frame& frame) {
    CONSTGRAD_READABLE(numbers, constants);
    frame.constants = numbers.data();
    constexpr std::size_t first = plan.stage_starts[Stage];
    constexpr std::size_t count = plan.stage_starts[Stage + 1] - first;
    // Optimisers take more than linear time in a function's length, so a long stage is split.
    if constexpr (is_short) {
      calls<first>(frame, std::make_index_sequence<count>{});
    } else {
      chunks<first, count>(frame, std::make_index_sequence<kernels::divide_up(count, chunk)>{});
    }
  }

  /// Computes the results, and the requested gradients from `frame.seed`, which is the gradient of the first.
  template <class Frame>
  CONSTGRAD_INLINE static constexpr void run(Frame& frame) {
    run_stage<0>(frame);
    if constexpr (Asked::request.arguments != 0 && !Asked::request.accumulate)
      clear_unreached(frame, std::make_index_sequence<capacity.inputs>{});
  }

 private:
  static constexpr auto constants = converted<T>(G::graph.constants);
  static constexpr bool is_short = sweeps.forward_count <= chunk;

  /// A small kernel of a short program is inlined, so that its tensors stay in registers.
  static constexpr bool is_inlined(const KernelInfo& kernel, bool is_costly) {
    std::size_t elements = 0;
    for (std::size_t k = 0; k <= kernel.operands; ++k) elements += kernel.types[k].size;
    if (!is_short) return elements == kernel.operands + 1 && (!is_costly || sweeps.forward_count <= 4 * chunk);
    return elements <= 1024 || (kernel.multiply_adds > 0 && kernel.result().size <= 256);
  }

  /// The constants of one call. As local variables they would be code, which a long program is slow to compile away.
  template <std::size_t Index>
  struct Call {
    static constexpr KernelCall at = sweeps.calls[Index];
    static constexpr Step step = graph.steps[at.step];
    static constexpr Place scratch{at.stage % 2 == 0 ? Place::Space::workspace : Place::Space::tile,
                                   plan.scratch[Index]};
    static constexpr std::size_t saved = Numbering::saved + at.step;

    static constexpr std::size_t operand(std::size_t k) { return graph.operands[step.first_operand + k]; }
  };

  template <std::size_t Index, class Frame, std::size_t... K>
  CONSTGRAD_INLINE static constexpr void call(const Frame& frame, std::index_sequence<K...> /*operands*/) {
    using C = Call<Index>;
    using Tree = TreeOf<C::step.kernel>;
    using Inlined = std::bool_constant<is_inlined(*C::step.kernel, Tree::cut)>;
    Room<T> room{frame.template writable<plan.places[C::saved]>(), frame.template writable<C::scratch>(),
                 frame.tiles.window};
    T* y = frame.template writable<plan.places[C::step.result]>();

    if constexpr (C::at.backward) {
      constexpr Writes to{C::at.writes.wanted, plan.first_writes[Index], C::at.writes.guarded};
      const T* const dy = frame.template readable<plan.gradient(C::step.result)>();
      const std::array dx{
          frame.template writable<plan.written(Numbering::gradients + C::operand(K), C::at.stage)>()...};
      if constexpr (Inlined::value) {
        Kernel<Tree>::template backward<to>(dy, y, room, dx, frame.template readable<plan.places[C::operand(K)]>()...);
      } else {
        detail::outlined_backward<Tree, to>(dy, y, room, dx, frame.template readable<plan.places[C::operand(K)]>()...);
      }
    } else {
      constexpr std::size_t size = Tree::Shape::size;
      constexpr bool is_saving_layer =
          C::step.kernel->kind == KernelKind::layer && plan.places[C::saved].space != Place::Space::nowhere;
      if constexpr (C::step.rows > AxisFate::kept)
        y = std::exchange(room.scratch, room.scratch + kernels::Constant<part_size(C::at)>::value);
      if constexpr (C::step.rows == AxisFate::maximum) room.saved = y + size;
      if constexpr (Inlined::value) {
        detail::forward_kernel<Tree, is_saving_layer>(y, room,
                                                      frame.template readable<plan.places[C::operand(K)]>()...);
      } else {
        detail::outlined_forward<Tree, is_saving_layer>(y, room,
                                                        frame.template readable<plan.places[C::operand(K)]>()...);
      }
      if constexpr (C::step.rows == AxisFate::summed) {
        kernels::copy<T, kernels::Block{1, size}, Write::add>(
            frame.template writable<plan.written(C::step.result, C::at.stage)>(), y);
      } else if constexpr (C::step.rows == AxisFate::maximum) {
        kernels::merge_maxima<size>(frame.template writable<plan.written(C::step.result, C::at.stage)>(),
                                    frame.template writable<plan.written(C::saved, C::at.stage)>(), y, y + size);
      }
    }
  }

  template <std::size_t First, class Frame, std::size_t... I>
  CONSTGRAD_INLINE static constexpr void calls([[maybe_unused]] const Frame& frame,
                                               std::index_sequence<I...> /*positions*/) {
    (call<First + I>(frame, std::make_index_sequence<graph.steps[sweeps.calls[First + I].step].kernel->operands>{}),
     ...);
  }

  template <std::size_t First, std::size_t Count, class Frame>
  CONSTGRAD_OUTLINE static constexpr void outlined_calls(const Frame& frame) {
    calls<First>(frame, std::make_index_sequence<Count>{});
  }

  template <std::size_t First, std::size_t Count, class Frame, std::size_t... Chunk>
  CONSTGRAD_INLINE static constexpr void chunks([[maybe_unused]] const Frame& frame,
                                                std::index_sequence<Chunk...> /*chunks*/) {
    (outlined_calls<First + (Chunk * chunk), kernels::smaller(chunk, Count - (Chunk * chunk))>(frame), ...);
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
        true, clear<(Asked::request.wants(graph.slot_table[I], I) && !plan.reached[I] ? graph.slot_table[I].size : 0)>(
                  frame.gradients[I])...};
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
