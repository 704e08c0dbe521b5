// What all launchers share: errors, arrays of rows, and a kernel that calls a task for each index.
#pragma once

#if !defined(__CUDACC_RELAXED_CONSTEXPR__)
#error "constgrad: compile this with nvcc and --expt-relaxed-constexpr, or link the CMake target constgrad::cuda."
#endif

#include <cuda_runtime.h>
#include <thrust/device_vector.h>
#include <thrust/system/cuda/error.h>
#include <thrust/system_error.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>

#include "constgrad/cuda/tasks.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace cuda {

/// `rows<16>(numbers)`, over a vector that outlives the result.
template <std::size_t... Sizes, Element T>
Rows<T, Sizes...> rows(const thrust::device_vector<T>& numbers) {
  return {thrust::raw_pointer_cast(numbers.data()), detail::whole_rows(numbers.size(), Shape<Sizes...>::size)};
}
template <std::size_t... Sizes, Element T>
void rows(const thrust::device_vector<T>&& temporary) = delete;

}  // namespace cuda

namespace detail {

inline constexpr unsigned block_threads = 128;

/// Throws as Thrust does.
inline void check_cuda(cudaError_t status) {
  if (status != cudaSuccess) throw thrust::system_error(status, thrust::cuda_category(), "constgrad");
}

inline unsigned blocks_for(std::size_t count, std::size_t most) {
  return static_cast<unsigned>(std::clamp<std::size_t>(kernels::divide_up(count, block_threads), 1, most));
}

/// Objects in the GPU's memory. Thrust holds them as bytes, since it would pass a whole model as a kernel's argument.
template <class X>
class OnGpu {
 public:
  explicit OnGpu(std::size_t count) : bytes_(count * sizeof(X)) {}
  explicit OnGpu(std::span<const X> objects) : OnGpu(objects.size()) {
    detail::check_cuda(cudaMemcpy(data(), objects.data(), objects.size_bytes(), cudaMemcpyHostToDevice));
  }

  [[nodiscard]] std::size_t size() const { return bytes_.size() / sizeof(X); }
  X* data() { return reinterpret_cast<X*>(thrust::raw_pointer_cast(bytes_.data())); }

 private:
  thrust::device_vector<unsigned char> bytes_;
};

/// Waits for the kernels before it, and so reports their errors.
template <class X>
void fetch(X* to, const X* on_gpu, std::size_t count = 1) {
  detail::check_cuda(cudaMemcpy(to, on_gpu, count * sizeof(X), cudaMemcpyDeviceToHost));
}

template <class X>
void require_rows([[maybe_unused]] const X& x, [[maybe_unused]] std::size_t count) {
  if constexpr (cuda::AnyRows<X>) {
    if (x.count != count)
      throw std::invalid_argument("constgrad: an array has " + std::to_string(x.count) + " rows in place of " +
                                  std::to_string(count));
  }
}

__device__ inline std::size_t thread_in_grid() { return (std::size_t{blockIdx.x} * blockDim.x) + threadIdx.x; }
__device__ inline std::size_t threads_in_grid() { return std::size_t{gridDim.x} * blockDim.x; }

/// The block's copy of a model in shared memory, where all threads read a weight at once. A large one stays in place.
template <class M>
__device__ __forceinline__ const M* staged(const M* model) {
  if constexpr (sizeof(M) > 40000 || std::is_empty_v<M>) {
    return model;
  } else {
    using T = NumberOf<M>;
    alignas(M) __shared__ T numbers[sizeof(M) / sizeof(T)];
    for (unsigned i = threadIdx.x; i < sizeof(M) / sizeof(T); i += blockDim.x)
      numbers[i] = reinterpret_cast<const T*>(model)[i];
    __syncthreads();
    return reinterpret_cast<const M*>(numbers);
  }
}

template <class Task, class... Arguments>
__global__ void __launch_bounds__(block_threads) each_index_kernel(std::size_t count, Arguments... arguments) {
  if (thread_in_grid() < count) Task{}(thread_in_grid(), arguments...);
}

/// Starts `Task{}(i, arguments...)` for each i below `count`.
template <class Task, class... Arguments>
void launch_each(std::size_t count, Arguments... arguments) {
  each_index_kernel<Task><<<blocks_for(count, INT32_MAX), block_threads>>>(count, arguments...);
  check_cuda(cudaGetLastError());
}

inline void wait_for_gpu() { check_cuda(cudaStreamSynchronize(nullptr)); }

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
