// A team of MPI processes, each with its threads, for `train_step` and `fit`.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <thread>
#include <type_traits>

#include "constgrad/parallel/mpi.hpp"
#include "constgrad/parallel/threads.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

struct RanksOptions {
  bool same_batch = false;  // Whether all ranks pass `train_step` one batch to split, and not rows of their own.
  std::size_t threads = 0;  // In each rank. Zero shares the machine's cores among its ranks.
  MPI_Comm communicator = MPI_COMM_WORLD;
};

/// Starts MPI unless it is running, and then also ends it when the process exits. An error that MPI returns is thrown.
class Ranks : public Threads {
 public:
  static constexpr bool has_ranks = true;

  explicit Ranks(const RanksOptions& options = {}) : options_(options) {
    if (options.communicator == MPI_COMM_NULL)
      throw std::invalid_argument("constgrad: the communicator is MPI_COMM_NULL");
    detail::check_mpi(MPI_Comm_rank(options.communicator, &rank_), "MPI_Comm_rank");
    detail::check_mpi(MPI_Comm_size(options.communicator, &size_), "MPI_Comm_size");
    const std::size_t fair = std::max<std::size_t>(1, std::thread::hardware_concurrency() / ranks_on_this_machine());
    const bool allows_threads = detail::mpi_thread_level() >= MPI_THREAD_FUNNELED;
    if (options.threads == 0) options_.threads = allows_threads ? std::min(Threads::thread_count(), fair) : 1;
    if (options.threads > 1 && !allows_threads) {
      throw std::invalid_argument(
          "constgrad: MPI was started for one thread. Give MPI_Init_thread MPI_THREAD_FUNNELED");
    }
  }

  [[nodiscard]] std::size_t thread_count() const { return options_.threads; }
  [[nodiscard]] std::size_t rank() const { return static_cast<std::size_t>(rank_); }
  [[nodiscard]] std::size_t rank_count() const { return static_cast<std::size_t>(size_); }
  [[nodiscard]] bool has_same_batch() const { return options_.same_batch; }

  /// Leaves every rank with the sums over all ranks.
  template <Real T>
  void sum(std::span<T> numbers) const {
    in_messages(numbers, [&](T* data, int count) {
      MPI_Datatype type = sizeof(T) == 4 ? MPI_FLOAT : MPI_DOUBLE;
      detail::check_mpi(MPI_Allreduce(MPI_IN_PLACE, data, count, type, MPI_SUM, options_.communicator),
                        "MPI_Allreduce");
    });
  }

  /// Leaves every rank with the objects of rank 0. They travel as bytes, so they hold no pointers.
  template <class X>
    requires std::is_trivially_destructible_v<X>
  void broadcast(std::span<X> objects) const {
    in_messages(std::as_writable_bytes(objects), [&](std::byte* data, int count) {
      detail::check_mpi(MPI_Bcast(data, count, MPI_BYTE, 0, options_.communicator), "MPI_Bcast");
    });
  }

 private:
  /// MPI counts in `int`.
  template <class X>
  static void in_messages(std::span<X> all, auto send) {
    detail::check_mpi_is_usable();
    constexpr std::size_t most = std::size_t{1} << 30U;
    for (std::size_t first = 0; first < all.size(); first += most)
      send(all.data() + first, static_cast<int>(std::min(most, all.size() - first)));
  }

  [[nodiscard]] std::size_t ranks_on_this_machine() const {
    MPI_Comm machine = MPI_COMM_NULL;
    detail::check_mpi(MPI_Comm_split_type(options_.communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine),
                      "MPI_Comm_split_type");
    int count = 0;
    const int counted = MPI_Comm_size(machine, &count);
    detail::check_mpi(MPI_Comm_free(&machine), "MPI_Comm_free");
    detail::check_mpi(counted, "MPI_Comm_size");
    return static_cast<std::size_t>(count);
  }

  detail::MpiUser mpi_;
  RanksOptions options_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
