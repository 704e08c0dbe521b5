// Inference over many rows, one a thread.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <cstddef>

#include "constgrad/cuda/launch.cuh"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

template <class M, class R, class T>
__global__ void __launch_bounds__(block_threads) predict_kernel(const M* model, R inputs, T* outputs) {
  const M& in_block = *detail::staged(model);
  for (std::size_t row = thread_in_grid(); row < inputs.count; row += threads_in_grid())
    detail::predict_row(row, in_block, inputs, outputs);
}

}  // namespace detail

namespace cuda {

/// A module's copy on the GPU.
template <AnyModule M>
class Predictor {
 public:
  explicit Predictor(const M& model) : model_(std::span(&model, 1)) {}

  /// Resizes `outputs` and writes the model's output for each row, row after row.
  template <AnyRows R>
  void operator()([[maybe_unused]] R inputs,
                  [[maybe_unused]] thrust::device_vector<detail::NumberOrFloat<M>>& outputs) {
    if constexpr (detail::Valid<detail::QueryTrace<M, typename R::BatchOfOne>>) {
      outputs.resize(inputs.count * OutputShape<M, typename R::BatchOfOne>::size);
      // Few enough blocks that copying the model to each costs little.
      detail::predict_kernel<<<detail::blocks_for(inputs.count, 4096), detail::block_threads>>>(
          model_.data(), inputs, thrust::raw_pointer_cast(outputs.data()));
      detail::check_cuda(cudaGetLastError());
      detail::wait_for_gpu();
    }
  }

 private:
  detail::OnGpu<M> model_;
};

}  // namespace cuda
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
