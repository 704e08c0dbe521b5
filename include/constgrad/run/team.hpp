// Who does the work of a step: here one thread of one process. `Threads` and `Ranks` derive from it.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>

#include "constgrad/core/tensor.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// A team also keeps its workers' memory between steps, so one thread at a time may call it.
class Alone {
 public:
  static constexpr bool has_threads = false;
  static constexpr bool has_ranks = false;

  [[nodiscard]] static std::size_t thread_count() { return 1; }
  [[nodiscard]] static std::size_t rank() { return 0; }
  [[nodiscard]] static std::size_t rank_count() { return 1; }
  /// Whether every rank passes the same batch to `train_step`, and not rows of its own.
  [[nodiscard]] static bool has_same_batch() { return true; }

  /// Calls `job(i)` for each i below `count`.
  static void run(std::size_t count, std::invocable<std::size_t> auto job) {
    for (std::size_t i = 0; i < count; ++i) job(i);
  }
  /// Leaves every rank with the sums over all ranks.
  template <Real T>
  static void sum(std::span<T> /*numbers*/) {}
  /// Leaves every rank with the objects of rank 0.
  template <class X>
  static void broadcast(std::span<X> /*objects*/) {}

  /// This team's one object of that type, made on first use.
  template <class Memory>
  Memory& memory() {
    static char key;
    std::shared_ptr<void>& kept = memory_[&key];
    if (!kept) kept = std::make_shared<Memory>();
    return *static_cast<Memory*>(kept.get());
  }

 private:
  std::map<const void*, std::shared_ptr<void>> memory_;
};

template <class X>
concept AnyTeam = std::derived_from<X, Alone>;

namespace detail {

void broadcast_each(const AnyTeam auto& team, auto&... objects) { (team.broadcast(std::span(&objects, 1)), ...); }

/// Rethrows this rank's failure, or throws for that of another.
template <Real T>
void throw_together(const std::exception_ptr& own, T failed_ranks) {
  if (own) std::rethrow_exception(own);
  if (failed_ranks > 0) throw std::runtime_error("constgrad: another rank has failed");
}

std::exception_ptr failure_of(auto action) {
  try {
    action();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

/// Every rank calls `action`. If it throws on one, this throws on all, so that none is left waiting.
void together(const AnyTeam auto& team, auto action) {
  const std::exception_ptr failure = detail::failure_of(action);
  float failed_ranks = failure ? 1 : 0;
  team.sum(std::span(&failed_ranks, 1));
  throw_together(failure, failed_ranks);
}

/// Fewer multiply-adds than this do not pay for waking a thread and moving data to its cache.
inline constexpr std::size_t work_for_a_thread = std::size_t{1} << 21U;

/// The threads to use on `parts` parts with `work` multiply-adds in all.
std::size_t threads_for(const AnyTeam auto& team, std::size_t parts, std::size_t work) {
  return std::max<std::size_t>(1, std::min({team.thread_count(), parts, work / work_for_a_thread}));
}

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
