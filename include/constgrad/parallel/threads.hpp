// A team of OpenMP threads, for `train_step`, `fit` and `predict`.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#if !defined(_OPENMP)
#error "constgrad: threads need OpenMP. Compile with -fopenmp, or link the CMake target constgrad::threads."
#endif

#include <omp.h>

#include <concepts>
#include <cstddef>
#include <exception>

#include "constgrad/run/team.hpp"
#include "constgrad/train/team_step.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

class Threads : public Alone {
 public:
  static constexpr bool has_threads = true;

  /// Zero means OpenMP's default: all cores, or OMP_NUM_THREADS.
  explicit Threads(std::size_t count = 0)
      : count_(count > 0 ? count : static_cast<std::size_t>(omp_get_max_threads())) {}

  [[nodiscard]] std::size_t thread_count() const { return count_; }

  /// Calls `job(i)` for each i below `count`, side by side. If jobs throw, so does this, once all have ended.
  static void run(std::size_t count, std::invocable<std::size_t> auto job) {
    if (count == 1) return job(0);
    std::exception_ptr failure;
#pragma omp parallel for schedule(static, 1) num_threads(static_cast<int>(count))
    for (std::size_t i = 0; i < count; ++i) {
      try {
        job(i);
      } catch (...) {
#pragma omp critical(constgrad_failure)
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

 private:
  std::size_t count_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
