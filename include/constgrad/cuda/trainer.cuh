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

/// Forward, backward and the sum over each warp.
template <class Loss, class M, class O, class T, class... R>
__global__ void __launch_bounds__(block_threads)
    gradient_kernel(const Member<M, O>* member, T* sums, std::size_t rows, R... arrays) {
  using Reduce = cub::WarpReduce<T>;
  __shared__ typename Reduce::TempStorage room[block_warps];
  Tensor<T, RowSums<M>::size> own;
  RowSums<M>::template add_rows<Loss>(own, thread_in_grid(), threads_in_grid(), rows, *detail::staged(&member->model),
                                      arrays...);
  T* const of_warp = sums + (thread_in_grid() / warp_threads * RowSums<M>::size);
  kernels::repeat<RowSums<M>::size>([&](std::size_t i) {
    const T total = Reduce(room[threadIdx.x / warp_threads]).Sum(own[i]);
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

template <class M, class O, class T>
__global__ void __launch_bounds__(block_threads) step_kernel(Member<M, O>* member, T* sums) {
  RowSums<M>::step(threadIdx.x, blockDim.x, *member, sums, BlockSum<T>{});
}

}  // namespace detail

namespace cuda {

/// A model's and an optimizer's copies on the GPU.
template <AnyOptimizer O>
class Trainer {
  using M = typename O::ModelType;
  using T = typename O::value_type;
  using Member = detail::Member<M, O>;
  using Sums = detail::RowSums<M>;

 public:
  Trainer(const M& model, const O& optimizer) : member_(std::array{Member{model, optimizer, 0}}) {}

  /// One step on the mean over all rows of `loss(model, a batch of that one row...)`, which it returns. If that or the
  /// gradient is not finite, nothing changes and it returns NaN.
  template <Function Loss, AnyRows First, AnyRows... Rest>
  T step(Loss /*loss*/, [[maybe_unused]] First first, [[maybe_unused]] Rest... rest) {
    if constexpr (detail::Valid<typename Sums::template Trace<Loss, First, Rest...>>) {
      if (first.count == 0) throw std::invalid_argument("constgrad: a batch has no rows");
      (detail::require_rows(rest, first.count), ...);
      const unsigned blocks = detail::blocks_for(first.count, 256);
      const std::size_t warps = std::size_t{blocks} * detail::block_warps;
      if (sums_.size() < warps * Sums::size) sums_ = detail::OnGpu<T>(warps * Sums::size);
      detail::gradient_kernel<Loss>
          <<<blocks, detail::block_threads>>>(member(), sums_.data(), first.count, first, rest...);
      detail::check_cuda(cudaGetLastError());
      detail::launch_each<typename Sums::OverWarps>(Sums::size, sums_.data(), warps);
      detail::step_kernel<<<1, detail::block_threads>>>(member(), sums_.data());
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
  detail::OnGpu<T> sums_{0};
};

}  // namespace cuda
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
