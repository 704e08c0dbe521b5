// One forward and one backward loop for a whole tree of elementwise operations.
#pragma once

#include <array>
#include <cstddef>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/operation.hpp"
#include "constgrad/expr/rule.hpp"
#include "constgrad/expr/tree.hpp"
#include "constgrad/kernels/long_sum.hpp"
#include "constgrad/kernels/loops.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class Tree, class Leaves = typename Tree::Leaves, class = std::make_index_sequence<Tree::leaf_count>>
class FusedKernel;

/// The result is a run of rows, each as long as broadcasting allows: along one, a leaf is contiguous or constant.
template <class Tree, class... Leaves, std::size_t... K>
class FusedKernel<Tree, List<Leaves...>, std::index_sequence<K...>> {
  using Shape = typename Tree::Shape;

  static constexpr std::size_t count_row_axes() {
    std::size_t axes = Shape::rank;
    while (!((Leaves::Shape::tail(axes) == 1 || Leaves::Shape::tail(axes) == Shape::tail(axes)) && ...)) --axes;
    return axes;
  }
  static constexpr std::size_t row_axes = count_row_axes();
  static constexpr std::size_t length = Shape::tail(row_axes);
  static constexpr std::size_t rows = Shape::size / length;

  template <class L>
  static constexpr bool contiguous = L::Shape::tail(row_axes) == length;
  template <class L>
  static constexpr bool repeats_over_rows = L::Shape::size / L::Shape::tail(row_axes) < rows;

  template <class L>
  CONSTGRAD_INLINE static constexpr std::size_t row_start(std::size_t row) {
    return broadcast_source<typename L::Shape, Shape>(row * length);
  }

  /// A leaf that is not `Read` may be gone, or not be computed yet. Any number can stand in for it.
  template <class L, bool Read = true, class Lanes, class Source>
  CONSTGRAD_INLINE static constexpr typename Lanes::Pack load([[maybe_unused]] Lanes lanes,
                                                              [[maybe_unused]] const Source* x,
                                                              [[maybe_unused]] std::size_t row,
                                                              [[maybe_unused]] std::size_t i) {
    if constexpr (!Read) {
      return 1;
    } else if constexpr (contiguous<L>) {
      return lanes.load(x + row_start<L>(row) + i);
    } else {
      return x[row_start<L>(row)];
    }
  }

  /// The gradient of a leaf is a sum over the rows that it is repeated in.
  template <class L>
  static constexpr std::size_t per_row = contiguous<L> ? length : 1;
  template <class L>
  using RowSum = kernels::LongSum<L::Shape::size, rows / (L::Shape::size / per_row<L>)>;

  /// The scratch memory of the wanted leaves before `End`.
  template <OperandSet Wanted, std::size_t End = sizeof...(K)>
  static constexpr std::size_t scratch_before =
      ((K < End && contains(Wanted, K) ? RowSum<Leaves>::scratch_size : 0) + ...);

 public:
  static constexpr KernelKind kind = KernelKind::elementwise;
  static constexpr OperandSet product_operands = 0;
  static constexpr std::size_t saved_size = 0;
  static constexpr std::size_t multiply_adds = 0;
  static constexpr OperandSet differentiable = Rule<Tree>::differentiable;
  static constexpr bool scratches = (RowSum<Leaves>::is_long || ...);
  static constexpr bool chooses = Rule<Tree>::chooses;
  static constexpr bool passes_zeros = true;

  static constexpr Reads reads(OperandSet wanted) { return Rule<Tree>::reads(wanted); }

  template <OperandSet Wanted>
  static constexpr std::size_t scratch_size() {
    return borrowed_scratch(scratch_before<Wanted>);
  }

  template <class T, class Result, class... Sources>
  CONSTGRAD_INLINE static constexpr void forward(Result* y, const Room<T>& /*room*/, const Sources*... x) {
    kernels::repeat<rows>([&](std::size_t row) {
      kernels::for_each_pack<T, length>([&]<class Lanes>(Lanes lanes, std::size_t i) {
        const typename Lanes::Pack leaves[]{load<Leaves>(lanes, x, row, i)...};
        lanes.store(y + (row * length) + i, Rule<Tree>::value(leaves));
      });
    });
  }

  template <Writes To, class T, class... Sources>
  CONSTGRAD_INLINE static constexpr void backward(const T* dy, const T* y, const Room<T>& room,
                                                  const std::array<T*, sizeof...(K)>& totals, const Sources*... x) {
    constexpr OperandSet repeated = ((repeats_over_rows<Leaves> ? OperandSet{1} << K : 0) | ...);
    constexpr OperandSet streamed = ((contiguous<Leaves> ? OperandSet{1} << K : 0) | ...) & To.wanted;
    // A slot may stand at several leaves, under several shapes. So if any gradient is summed over rows, all that are
    // broadcast start from zero.
    constexpr OperandSet cleared =
        repeated == 0 ? 0 : ((Leaves::Shape::size < Shape::size ? OperandSet{1} << K : 0) | ...);
    constexpr Reads read = reads(To.wanted);
    constexpr Writes writes{To.wanted, To.first & ~cleared};
    (clear<contains(To.first & cleared, K), Leaves>(totals[K]), ...);
    Scratch<T, scratch_before<To.wanted>> own;
    T* const scratch = own.or_else(room.scratch);
    T* const dx[]{(contains(To.wanted, K) ? RowSum<Leaves>::start(totals[K], scratch + scratch_before<To.wanted, K>)
                                          : nullptr)...};
    kernels::repeat<rows>([&](std::size_t row) {
      if constexpr (streamed != 0) {
        kernels::for_each_pack<T, length>([&]<class Lanes>(Lanes lanes, std::size_t i) {
          const typename Lanes::Pack leaves[]{load<Leaves, detail::contains(read.operands, K)>(lanes, x, row, i)...};
          const auto result = load<Tree, read.result>(lanes, y, row, i);
          const auto seed = lanes.load(dy + (row * length) + i);
          (stream<K, Leaves, Writes{streamed, writes.first}.mode(K), To.guarded>(lanes, dx[K], row, i, leaves, result,
                                                                                 seed),
           ...);
        });
      }
      (sum_row<K, Leaves, Writes{To.wanted & ~streamed, writes.first}.mode(K), To.guarded>(dx[K], row, dy, y, x...),
       ...);
      if constexpr (scratch_before<To.wanted> > 0)
        (count_row<contains(To.wanted, K), Leaves>(totals[K], dx[K], row), ...);
    });
  }

 private:
  template <bool Wanted, class L, class T>
  CONSTGRAD_INLINE static constexpr void count_row([[maybe_unused]] T* total, [[maybe_unused]] T* scratch,
                                                   [[maybe_unused]] std::size_t row) {
    if constexpr (Wanted && RowSum<L>::is_long) {
      const std::size_t repeat = broadcast_source<Repeats<typename L::Shape, Shape>, Shape>(row * length);
      RowSum<L>::template added<per_row<L>>(total, scratch, (repeat / (length / per_row<L>)) + 1, row_start<L>(row));
    }
  }

  template <bool Clear, class L, class T>
  CONSTGRAD_INLINE static constexpr void clear([[maybe_unused]] T* dx) {
    if constexpr (Clear) kernels::fill<L::Shape::size>(dx, T{0});
  }

  template <std::size_t Target, class L, Write Mode, bool Guarded, class Lanes, class T, class Pack>
  CONSTGRAD_INLINE static constexpr void stream([[maybe_unused]] Lanes lanes, [[maybe_unused]] T* dx,
                                                [[maybe_unused]] std::size_t row, [[maybe_unused]] std::size_t i,
                                                [[maybe_unused]] const Pack* leaves, [[maybe_unused]] Pack y,
                                                [[maybe_unused]] Pack seed) {
    if constexpr (Mode != Write::skip) {
      kernels::write<Mode>(lanes, dx + row_start<L>(row) + i,
                           Rule<Tree>::template gradient<Target, Guarded>(leaves, y, seed));
    }
  }

  /// The gradient of a leaf that is constant along the row.
  template <std::size_t Target, class L, Write Mode, bool Guarded, class T, class... Sources>
  CONSTGRAD_INLINE static constexpr void sum_row([[maybe_unused]] T* dx, [[maybe_unused]] std::size_t row,
                                                 [[maybe_unused]] const T* dy, [[maybe_unused]] const T* y,
                                                 [[maybe_unused]] const Sources*... x) {
    if constexpr (Mode != Write::skip) {
      constexpr Reads read = reads(constgrad::operands(Target));
      const T sum = kernels::reduce<T, length>([&]<class Lanes>(Lanes lanes, std::size_t i) {
        const typename Lanes::Pack leaves[]{load<Leaves, detail::contains(read.operands, K)>(lanes, x, row, i)...};
        return Rule<Tree>::template gradient<Target, Guarded>(leaves, load<Tree, read.result>(lanes, y, row, i),
                                                              lanes.load(dy + (row * length) + i));
      });
      kernels::write<Mode>(simd::Lanes<T, 1>{}, dx + row_start<L>(row), sum);
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
