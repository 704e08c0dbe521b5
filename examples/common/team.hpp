// The team that the larger examples train on: this machine's cores, and MPI's ranks too if it is built in.
#pragma once

#if defined(EXAMPLE_MPI)
#include <constgrad/parallel/ranks.hpp>
#else
#include <constgrad/parallel/threads.hpp>
#endif

#include <cmath>
#include <constgrad/train/team_checkpoint.hpp>
#include <cstdio>
#include <stdexcept>

namespace example {

/// Every rank draws the same batches, and the team splits them.
#if defined(EXAMPLE_MPI)
struct Team : constgrad::Ranks {
  Team() : Ranks({.same_batch = true}) {}
};
#else
using Team = constgrad::Threads;
#endif

/// Only the first rank prints.
inline std::FILE* console(const Team& team) { return team.rank() == 0 ? stderr : nullptr; }

/// Passes a step's loss on, and stops a run that has gone wrong before it can replace its checkpoint.
class Watchdog {
 public:
  float operator()(float loss) {
    in_a_row_ = std::isnan(loss) ? in_a_row_ + 1 : 0;
    if (in_a_row_ == 10) throw std::runtime_error("ten steps in a row had a loss or gradient that is not finite");
    return loss;
  }

 private:
  int in_a_row_ = 0;
};

}  // namespace example
