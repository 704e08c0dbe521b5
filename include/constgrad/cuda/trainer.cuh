// Data-parallel training of one network, with a row for each thread.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <array>
#include <cstddef>
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <stdexcept>

#include "constgrad/cuda/launch.cuh"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

inline constexpr unsigned warp_threads = 32;
inline constexpr unsigned block_warps = block_threads / warp_threads;

/// One phase on each row, and the sum over each warp.
template <class Tasks, std::size_t Phase, class M, class... R>
__global__ void __launch_bounds__(block_threads)
    phase_kernel(typename Tasks::Shared shared, const M* model, R... arrays) {
  using T = typename Tasks::T;
  using Reduce = cub::WarpReduce<T>;
  __shared__ typename Reduce::TempStorage room[block_warps];
  Tensor<T, Tasks::Worker::size> own;
  Tasks::template add_rows<Phase>(own.data(), thread_in_grid(), threads_in_grid(), shared, *detail::staged(model),
                                  arrays...);
  T* const of_warp = shared.sums_of_warp(thread_in_grid() / warp_threads);
  kernels::repeat<Tasks::template sum_count<Phase>>([&](std::size_t i) {
    const T total = Reduce(room[threadIdx.x / warp_threads]).Sum(own[Tasks::template first_sum<Phase> + i]);
    if (threadIdx.x % warp_threads == 0) of_warp[i] = total;
    __syncwarp();
  });
}

template <class T>
struct BlockSum {
  __device__ T operator()(T x) const {
    using Reduce = cub::BlockReduce<T, block_threads>;
    __shared__ typename Reduce::TempStorage room;
    __shared__ T total;
    __syncthreads();
    const T sum = Reduce(room).Sum(x);
    if (threadIdx.x == 0) total = sum;
    __syncthreads();
    return total;
  }
};

template <class Tasks, class M, class O, class T>
__global__ void __launch_bounds__(block_threads) step_kernel(Member<M, O>* member, T* memory) {
  Tasks::step(threadIdx.x, blockDim.x, *member, memory, BlockSum<T>{});
}

/// Launches the stages from the one before `Phase` on.
template <class Tasks, std::size_t Phase = 0, class M, class... R>
void launch_stages(typename Tasks::Shared shared, [[maybe_unused]] unsigned blocks, const M* model, R... arrays) {
  detail::launch_each<typename Tasks::template Once<2 * Phase>>(1, shared, model, arrays...);
  if constexpr (Phase < Tasks::Worker::phases) {
    detail::phase_kernel<Tasks, Phase><<<blocks, block_threads>>>(shared, model, arrays...);
    detail::check_cuda(cudaGetLastError());
    detail::launch_each<typename Tasks::template OverWarps<Phase>>(Tasks::template sum_count<Phase>, shared,
                                                                   std::size_t{blocks} * block_warps);
    detail::launch_stages<Tasks, Phase + 1>(shared, blocks, model, arrays...);
  }
}

}  // namespace detail

namespace cuda {

/// A model's and an optimizer's copies on the GPU.
template <AnyOptimizer O>
class Trainer {
  using M = typename O::ModelType;
  using T = typename O::value_type;
  using Member = detail::Member<M, O>;

 public:
  Trainer(const M& model, const O& optimizer) : member_(std::array{Member{model, optimizer, 0}}) {}

  /// The step that `train_step` takes on all the rows as one batch. Returns the loss. If that or the
  /// gradient is not finite, nothing changes and it returns NaN.
  template <Function Loss, AnyRows First, AnyRows... Rest>
  T step(Loss /*loss*/, [[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
    if constexpr (detail::Valid<decltype(detail::checked_row_step<Loss, M, O, First, Rest...>())>) {
      using Tasks = detail::RowTasks<Loss, M, First, Rest...>;
      if (first.count == 0) throw std::invalid_argument("constgrad: a batch has no rows");
      (detail::require_rows(rest, first.count), ...);
      const unsigned blocks = detail::blocks_for(first.count, 256);
      const std::size_t size = Tasks::memory_size(first.count, std::size_t{blocks} * detail::block_warps);
      if (memory_.size() < size) memory_ = detail::OnGpu<T>(size);
      detail::check_cuda(cudaMemset(memory_.data(), 0, Tasks::totals_size * sizeof(T)));
      detail::launch_stages<Tasks>(Tasks::shared(memory_.data(), first.count), blocks, &member()->model, first,
                                   rest...);
      detail::step_kernel<Tasks><<<1, detail::block_threads>>>(member(), memory_.data());
      detail::check_cuda(cudaGetLastError());
    }
    return fetched(&member()->loss);
  }

  /// Changes the optimizer's options, as a schedule does.
  void set_options(const typename O::Options& options) {
    detail::check_cuda(cudaMemcpy(&member()->optimizer.options, &options, sizeof options, cudaMemcpyHostToDevice));
  }

  /// Copies on the host.
  M model() { return fetched(&member()->model); }
  O optimizer() { return fetched(&member()->optimizer); }

 private:
  Member* member() { return member_.data(); }

  template <class X>
  static X fetched(const X* on_gpu) {
    X copy;
    detail::fetch(&copy, on_gpu);
    return copy;
  }

  detail::OnGpu<Member> member_;
  detail::OnGpu<T> memory_{0};
};

}  // namespace cuda
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
