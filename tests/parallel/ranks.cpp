// Runs under `mpirun -n 2`. Each test compares the ranks with one process that has all the data.
#include <mpi.h>

#include <constgrad/parallel/ranks.hpp>
#include <constgrad/train/fit.hpp>
#include <constgrad/train/team_checkpoint.hpp>

#include "parallel/problems.hpp"
#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

using problems::by_tokens;
using problems::Net;

const problems::Batch<> batch;
const cg::Ranks world;  // It starts MPI, and ends it last.

struct Run {
  Net net;
  cg::Adam<Net> optimizer{{.learning_rate = 0.01, .max_gradient_norm = 0.05}};

  /// Ranks start from different weights, and must take those of the first.
  explicit Run(std::uint64_t seed = world.rank() + 1) { cg::initialize(net, seed); }

  template <std::size_t First, std::size_t Last>
  double step(cg::Ranks& ranks, const problems::Batch<>& given = batch) {
    return cg::train_step(ranks, by_tokens, net, optimizer, cg::slice<0, First, Last>(given.x),
                          cg::slice<0, First, Last>(given.y));
  }

  double own_step(cg::Ranks& ranks, const problems::Batch<>& given = batch) {
    return ranks.rank() == 0 ? step<0, 30>(ranks, given) : step<30, problems::rows>(ranks, given);
  }
};

}  // namespace

TEST_CASE("two ranks equal one process, with different numbers of rows and tokens") {
  REQUIRE(world.rank_count() == 2);
  cg::Ranks own_rows({.threads = 2});
  cg::Ranks one_batch({.same_batch = true});
  Run alone(1);
  Run apart;
  Run together;
  for (int step = 0; step < 3; ++step) {
    const double expected = cg::train_step(by_tokens, alone.net, alone.optimizer, batch.x, batch.y);
    CHECK(gap(apart.own_step(own_rows), expected) < 1e-12);
    CHECK(gap(together.step<0, problems::rows>(one_batch), expected) < 1e-12);
  }
  CHECK(gap(numbers_of(apart.net), numbers_of(alone.net)) < 1e-10);
  CHECK(gap(numbers_of(together.net), numbers_of(alone.net)) < 1e-10);
  Net first = apart.net;
  world.broadcast(std::span(&first, 1));
  CHECK(numbers_of(first) == numbers_of(apart.net));
}

TEST_CASE("ranks agree with one process on any function of sums and maxima, with dropout") {
  cg::Ranks own_rows({.threads = 2});
  cg::Ranks one_batch({.same_batch = true});
  Run alone(1);
  Run apart;
  Run together;
  constexpr auto loss = [](const auto& net, auto x, auto y, auto key) {
    return std::tuple{problems::with_barriers(net, x, y, key), net(x)};
  };
  const cg::DropoutKey key{5, 6};
  const cg::DropoutKey own_key{5, 6 + world.rank()};
  const auto [expected, scores] = cg::train_step(loss, alone.net, alone.optimizer, batch.x, batch.y, key);
  const auto [shared, all_scores] =
      cg::train_step(one_batch, loss, together.net, together.optimizer, batch.x, batch.y, key);
  CHECK(gap(shared, expected) < 1e-12);
  CHECK(gap(all_scores, scores) < 1e-12);

  const auto step = [&]<std::size_t First, std::size_t Last>() {
    const auto [value, own] =
        cg::train_step(own_rows, loss, apart.net, apart.optimizer, cg::slice<0, First, Last>(batch.x),
                       cg::slice<0, First, Last>(batch.y), own_key);
    CHECK(gap(value, expected) < 1e-12);
    CHECK(gap(own, cg::slice<0, First, Last>(scores)) < 1e-12);
  };
  world.rank() == 0 ? step.template operator()<0, 1>() : step.template operator()<1, problems::rows>();
  CHECK(gap(numbers_of(apart.net), numbers_of(alone.net)) < 1e-10);
  CHECK(gap(numbers_of(together.net), numbers_of(alone.net)) < 1e-10);
}

TEST_CASE("ranks that pass different numbers are refused") {
  cg::Ranks ranks;
  Run run;
  constexpr auto scaled = [](const auto& net, auto x, auto y, auto scale) { return by_tokens(net, x, y) * scale; };
  check_mentions(error_of([&] {
                   cg::train_step(ranks, scaled, run.net, run.optimizer, batch.x, batch.y,
                                  static_cast<double>(ranks.rank()));
                 }),
                 {"the ranks differ"});
}

TEST_CASE("ranks whose rows differ in length take the mean of all elements, unless their totals differ in shape") {
  cg::Ranks ranks;
  cg::Linear<1, 1, double> net;
  cg::SGD optimizer{net, {.learning_rate = 1}};
  const auto step = [&](auto loss) {
    return ranks.rank() == 0
               ? cg::train_step(ranks, loss, net, optimizer, cg::Tensor<double, 1, 1, 1>{}, cg::reshape<1, 1, 1>(1.0))
               : cg::train_step(ranks, loss, net, optimizer, cg::Tensor<double, 1, 3, 1>{},
                                cg::Tensor<double, 1, 3, 1>{} + 3);
  };
  CHECK(step(squared_error) == 7);
  CHECK(net.bias(0) == 5);
  check_mentions(
      error_of([&] {
        step([](const auto& model, auto x, auto y) { return cg::sum(cg::mean<0>(cg::square(model(x) - y))); });
      }),
      {"the ranks differ"});
  CHECK(net.bias(0) == 5);
}

TEST_CASE("all ranks skip a step, or fail, when one has bad data") {
  cg::Ranks ranks;
  Run run;
  auto bad = batch;
  bad.x(50, 0, 0) = not_a_number;
  CHECK(std::isnan(run.own_step(ranks, bad)));
  CHECK(run.optimizer.skipped_steps() == 1);
  bad.y(50, 0) = 7;
  check_mentions(error_of([&] { run.own_step(ranks, bad); }), {ranks.rank() == 1 ? "label 7" : "another rank"});
  CHECK(numbers_of(run.net) == numbers_of(Run(1).net));
  CHECK(run.own_step(ranks) > 0);

  // One rank alone changes its number of rows.
  CHECK((ranks.rank() == 0 ? run.step<0, 30>(ranks) : run.step<30, 31>(ranks)) > 0);
  const std::string message =
      error_of([&] { cg::save_checkpoint(ranks, run.net, run.optimizer, {}, "/absent/folder/run"); });
  check_mentions(message, {ranks.rank() == 0 ? "cannot write" : "another rank"});
}

TEST_CASE("fit shards the data, and only the first rank has the checkpoint") {
  const ScratchFolder folder;
  const cg::Dataset data{cg::rows<4, 8>(batch.x), cg::rows<4>(batch.y)};
  Run alone(1);
  const cg::History expected =
      cg::fit<40>(by_tokens, alone.net, alone.optimizer, data, data, {.epochs = 3, .progress = nullptr});
  cg::Ranks ranks;
  for (const std::size_t epochs : {1U, 3U}) {
    Run run;
    const cg::History history = cg::fit<40>(ranks, by_tokens, run.net, run.optimizer, data, data,
                                            {.epochs = epochs, .checkpoint = folder / "run", .progress = nullptr});
    CHECK(gap(history.epochs.at(epochs - 1).validation_loss.value_or(0),
              expected.epochs[epochs - 1].validation_loss.value_or(1)) < 1e-10);
    CHECK(folder.file_count() == (ranks.rank() == 0 ? 1 : 0));
  }
}
