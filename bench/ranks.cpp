// The GPT's step under mpirun: on the first rank alone, and on all ranks with the same batch split among them.
#include "constgrad/parallel/ranks.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <memory>
#include <vector>

#include "constgrad/constgrad.hpp"
#include "gpt.hpp"

namespace {

namespace cg = constgrad;
using bench::Gpt;
using bench::gpt_loss;
using bench::Tokens;

struct Run {
  Gpt model;
  cg::AdamW<Gpt> optimizer;
  cg::Random random;

  Run() { cg::initialize(model, 1); }

  void step(cg::Ranks& ranks) {
    Tokens x;
    for (int& token : x) token = static_cast<int>(random.below(27));
    cg::train_step(ranks, gpt_loss, model, optimizer, x, x);
  }
};

/// The median time of a call, in rounds that alternate with other timings.
class Timing {
 public:
  void add_round(auto call) {
    for (int i = 0; i < 20; ++i) {
      const auto start = std::chrono::steady_clock::now();
      call();
      times_.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
  }
  double milliseconds() {
    std::ranges::sort(times_);
    return times_.empty() ? 0 : times_[times_.size() / 2];
  }

 private:
  std::vector<double> times_;
};

}  // namespace

int main() {
  cg::Ranks all({.same_batch = true, .threads = 1});
  cg::Ranks one({.threads = 1, .communicator = MPI_COMM_SELF});
  const auto alone = std::make_unique<Run>();
  const auto together = std::make_unique<Run>();
  std::vector<float> message(cg::parameter_count<Gpt>);
  Timing on_one;
  Timing on_all;
  Timing exchange;
  for (int round = 0; round < 40; ++round) {
    if (all.rank() == 0) on_one.add_round([&] { alone->step(one); });
    on_all.add_round([&] { together->step(all); });
    exchange.add_round([&] { all.sum(std::span(message)); });
  }
  if (all.rank() > 0) return 0;
  std::printf("1 rank: %.2f ms a step\n%zu ranks: %.2f ms a step, %.2fx\nall-reduce of %zu bytes: %.2f ms\n",
              on_one.milliseconds(), all.rank_count(), on_all.milliseconds(),
              on_one.milliseconds() / on_all.milliseconds(), 4 * message.size(), exchange.milliseconds());
}
