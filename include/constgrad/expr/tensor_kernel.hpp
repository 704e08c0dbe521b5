// A tensor operation as a kernel: raw memory becomes the views and sinks that its rules take.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/expr/operation.hpp"
#include "constgrad/expr/tree.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class Tree, class = std::make_index_sequence<Tree::leaf_count>>
class TensorKernel;

template <class Op, class... Leaves, std::size_t... K>
class TensorKernel<Node<Op, Leaves...>, std::index_sequence<K...>> {
  using Result = Node<Op, Leaves...>;

  /// An operation with a rule `saved(shapes...)` gets a tensor of that shape after y, kept from forward to backward.
  static constexpr bool saves = requires { Op::saved(typename Leaves::Shape{}...); };

  /// One of the library's that runs other kernels, or needs its window, gets a whole `Room` in place of both.
  static constexpr bool takes_room = requires { Op::takes_room; };

  template <class Tree, class T>
  CONSTGRAD_INLINE static constexpr auto view_of(T* data) {
    return typename Tree::Shape::template of<TensorView, T>(data);
  }
  template <class T>
  CONSTGRAD_INLINE static constexpr auto saved_view(T* data) {
    return typename decltype(Op::saved(typename Leaves::Shape{}...))::template of<TensorView, T>(data);
  }
  template <Write Mode, class L, class T>
  CONSTGRAD_INLINE static constexpr auto sink(T* data) {
    const GradientSink<T, Mode, typename L::Shape> direct(data);
    if constexpr (traits_of<Op>.writes_once) {
      return direct;
    } else {
      return direct.accumulating();
    }
  }

  static constexpr std::size_t count_saved() {
    if constexpr (saves) return decltype(Op::saved(typename Leaves::Shape{}...))::size;
    return 0;
  }
  template <OperandSet Wanted>
  static constexpr std::size_t count_scratch() {
    if constexpr (traits_of<Op>.scratches) return Op::template scratch<Wanted>(typename Leaves::Shape{}...);
    return 0;
  }
  static constexpr std::size_t count_multiply_adds() {
    if constexpr (requires { Op::multiply_adds(typename Leaves::Shape{}...); }) {
      return Op::multiply_adds(typename Leaves::Shape{}...);
    }
    return 0;
  }

 public:
  static constexpr KernelKind kind = requires { Op::is_product; } ? KernelKind::product : KernelKind::tensor;
  static constexpr OperandSet product_operands = 0;
  static constexpr std::size_t saved_size = count_saved();
  static constexpr std::size_t multiply_adds = count_multiply_adds();
  static constexpr OperandSet differentiable = traits_of<Op>.differentiable ? ~traits_of<Op>.fixed_operands : 0;
  static constexpr bool scratches = traits_of<Op>.scratches;
  static constexpr bool chooses = traits_of<Op>.chooses;
  static constexpr bool passes_zeros = traits_of<Op>.addends != 0 && traits_of<Op>.factors == 0;

  static constexpr Reads reads(OperandSet wanted) {
    constexpr OpTraits traits = traits_of<Op>;
    return detail::reads_of(traits, wanted);
  }

  /// What a call takes from the workspace.
  template <OperandSet Wanted>
  static constexpr std::size_t scratch_size() {
    return borrowed_scratch(count_scratch<Wanted>());
  }

  template <class T, class Destination, class... Sources>
  CONSTGRAD_INLINE static constexpr void forward(Destination* y, [[maybe_unused]] Room<T> room, const Sources*... x) {
    [[maybe_unused]] Scratch<T, count_scratch<0>()> own;
    if constexpr (takes_room) {
      Op::forward(view_of<Result>(y), Room<T>{room.saved, own.or_else(room.scratch), room.window},
                  view_of<Leaves>(x)...);
    } else if constexpr (saves && scratches) {
      Op::forward(view_of<Result>(y), saved_view(room.saved), own.or_else(room.scratch), view_of<Leaves>(x)...);
    } else if constexpr (saves) {
      Op::forward(view_of<Result>(y), saved_view(room.saved), view_of<Leaves>(x)...);
    } else if constexpr (scratches) {
      Op::forward(view_of<Result>(y), own.or_else(room.scratch), view_of<Leaves>(x)...);
    } else {
      Op::forward(view_of<Result>(y), view_of<Leaves>(x)...);
    }
  }

  template <Writes To, class T, class... Sources>
  CONSTGRAD_INLINE static constexpr void backward(const T* dy, const T* y, [[maybe_unused]] Room<T> room,
                                                  std::array<T*, sizeof...(K)> dx, const Sources*... x) {
    [[maybe_unused]] Scratch<T, count_scratch<To.wanted>()> own;
    const auto run = [&](auto... memory) CONSTGRAD_LAMBDA {
      Op::backward(view_of<Result>(dy), view_of<Result>(y), memory..., view_of<Leaves>(x)...,
                   sink<To.mode(K), Leaves>(dx[K])...);
    };
    if constexpr (takes_room) {
      run(Room<T>{room.saved, own.or_else(room.scratch), room.window});
    } else if constexpr (saves && scratches) {
      run(saved_view(room.saved), own.or_else(room.scratch));
    } else if constexpr (saves) {
      run(saved_view(room.saved));
    } else if constexpr (scratches) {
      run(own.or_else(room.scratch));
    } else {
      run();
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
