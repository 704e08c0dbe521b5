// A team of MPI processes, each with its threads, for `train_step` and `fit`.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <exception>
#include <span>
#include <thread>
#include <type_traits>

#include "constgrad/parallel/threads.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {

struct RanksOptions {
  bool same_batch = false;  // Whether all ranks pass `train_step` one batch to split, and not rows of their own.
  std::size_t threads = 0;  // In each rank. Zero shares the machine's cores among its ranks.
  MPI_Comm communicator = MPI_COMM_WORLD;
};

/// Starts MPI unless it is running, and then also ends it. MPI's default handler ends the job on any error of its own.
class Ranks : public Threads {
 public:
  static constexpr bool has_ranks = true;

  explicit Ranks(const RanksOptions& options = {}) : options_(options) {
    int running = 0;
    MPI_Initialized(&running);
    started_mpi_ = running == 0;
    int provided = 0;
    if (started_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(options.communicator, &rank_);
    MPI_Comm_size(options.communicator, &size_);
    const std::size_t fair = std::max<std::size_t>(1, std::thread::hardware_concurrency() / ranks_on_this_machine());
    if (options.threads == 0) options_.threads = std::min(Threads::thread_count(), fair);
  }
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  /// Ending MPI waits for the other ranks. After an exception this one just exits, and mpirun then ends the job.
  ~Ranks() {
    if (started_mpi_ && (size_ == 1 || std::uncaught_exceptions() == 0)) MPI_Finalize();
  }

  [[nodiscard]] std::size_t thread_count() const { return options_.threads; }
  [[nodiscard]] std::size_t rank() const { return static_cast<std::size_t>(rank_); }
  [[nodiscard]] std::size_t rank_count() const { return static_cast<std::size_t>(size_); }
  [[nodiscard]] bool has_same_batch() const { return options_.same_batch; }

  /// Leaves every rank with the sums over all ranks.
  template <Real T>
  void sum(std::span<T> numbers) const {
    in_messages(numbers, [&](T* data, int count) {
      MPI_Allreduce(MPI_IN_PLACE, data, count, sizeof(T) == 4 ? MPI_FLOAT : MPI_DOUBLE, MPI_SUM, options_.communicator);
    });
  }

  /// Leaves every rank with the objects of rank 0. They travel as bytes, so they hold no pointers.
  template <class X>
    requires std::is_trivially_destructible_v<X>
  void broadcast(std::span<X> objects) const {
    in_messages(std::as_writable_bytes(objects),
                [&](std::byte* data, int count) { MPI_Bcast(data, count, MPI_BYTE, 0, options_.communicator); });
  }

 private:
  /// MPI counts in `int`.
  template <class X>
  static void in_messages(std::span<X> all, auto send) {
    constexpr std::size_t most = std::size_t{1} << 30U;
    for (std::size_t first = 0; first < all.size(); first += most)
      send(all.data() + first, static_cast<int>(std::min(most, all.size() - first)));
  }

  [[nodiscard]] std::size_t ranks_on_this_machine() const {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(options_.communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    int count = 0;
    MPI_Comm_size(machine, &count);
    MPI_Comm_free(&machine);
    return static_cast<std::size_t>(count);
  }

  RanksOptions options_;
  int rank_ = 0;
  int size_ = 1;
  bool started_mpi_ = false;
};

}  // namespace constgrad::inline CONSTGRAD_TARGET
