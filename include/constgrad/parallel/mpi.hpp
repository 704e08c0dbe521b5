// Starting and ending MPI, and checking what it returns.
#pragma once

#include <mpi.h>

#include <atomic>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string>

#include "constgrad/core/target.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Throws for the error code of a call. MPI returns one only if the handler of the communicator does not end the job.
inline void check_mpi(int code, const char* call) {
  if (code == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  const bool described = MPI_Error_string(code, text, &length) == MPI_SUCCESS;
  const std::string cause = described ? std::string(text, static_cast<std::size_t>(length)) : std::to_string(code);
  throw std::runtime_error(std::string("constgrad: ") + call + " failed: " + cause);
}

/// One of the `MPI_THREAD_` levels.
inline int mpi_thread_level() {
  int level = MPI_THREAD_SINGLE;
  check_mpi(MPI_Query_thread(&level), "MPI_Query_thread");
  return level;
}

/// Throws where a call of MPI would abort the process or be undefined.
inline void check_mpi_is_usable() {
  int ended = 0;
  check_mpi(MPI_Finalized(&ended), "MPI_Finalized");
  if (ended != 0) throw std::runtime_error("constgrad: MPI has been finalized, and cannot start again");
  int is_main = 0;
  check_mpi(MPI_Is_thread_main(&is_main), "MPI_Is_thread_main");
  if (is_main == 0 && mpi_thread_level() < MPI_THREAD_SERIALIZED) {
    throw std::runtime_error("constgrad: only the thread that started MPI may use Ranks, below MPI_THREAD_SERIALIZED");
  }
}

/// Starts MPI unless the program has. MPI can start only once, so it then runs until the process exits.
class MpiUser {
 public:
  MpiUser() {
    int started = 0;
    check_mpi(MPI_Initialized(&started), "MPI_Initialized");
    if (started == 0) {
      int level = 0;
      check_mpi(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level), "MPI_Init_thread");
      static const MpiUser until_exit(UntilExit{});
    }
    check_mpi_is_usable();
    ++users;
  }
  MpiUser(const MpiUser&) = delete;
  MpiUser& operator=(const MpiUser&) = delete;

  /// Ending MPI waits for the other ranks. So a rank whose last user went with an exception, or that calls `exit` while
  /// it has a user, just exits, and mpirun then ends the job.
  ~MpiUser() {
    if (!lasts_until_exit_) has_failed = std::uncaught_exceptions() > exceptions_;
    if (--users == 0 && is_ours) finalize();
  }

 private:
  struct UntilExit {};
  explicit MpiUser(UntilExit /*tag*/) : lasts_until_exit_(true) {
    is_ours = true;
    ++users;
  }

  /// A destructor cannot throw, so a failure is printed.
  static void finalize() {
    int ended = 0;
    if (MPI_Finalized(&ended) != MPI_SUCCESS || ended != 0) return;
    int size = 0;
    if (has_failed && (MPI_Comm_size(MPI_COMM_WORLD, &size) != MPI_SUCCESS || size > 1)) return;
    if (MPI_Finalize() != MPI_SUCCESS) std::fputs("constgrad: MPI_Finalize failed\n", stderr);
  }

  static inline std::atomic<int> users = 0;
  static inline std::atomic<bool> is_ours = false;
  static inline std::atomic<bool> has_failed = false;
  int exceptions_ = std::uncaught_exceptions();
  bool lasts_until_exit_ = false;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
