#include <constgrad/parallel/threads.hpp>
#include <constgrad/train/fit.hpp>
#include <constgrad/train/predict.hpp>

#include "parallel/problems.hpp"
#include "support/allocations.hpp"
#include "support/testing.hpp"

namespace {

using problems::by_tokens;
using problems::Net;

const problems::Batch<> batch;

/// Notes the most threads that it was asked for.
struct Watched : cg::Threads {
  using Threads::Threads;
  mutable std::size_t most = 1;
  void run(std::size_t count, auto job) const {
    most = std::max(most, count);
    Threads::run(count, job);
  }
};

/// The weights and the last loss after three steps, with clipping and momentum.
std::vector<double> trained(auto& memory, auto loss, const auto&... arguments) {
  Net net = initialized<Net>();
  cg::SGD optimizer{net, {.learning_rate = 0.01, .momentum = 0.5, .max_gradient_norm = 0.1}};
  double value = 0;
  for (int step = 0; step < 3; ++step) {
    value = cg::train_step(memory, loss, net, optimizer, arguments...);
    optimizer.options.max_gradient_norm = 0;
  }
  std::vector<double> numbers = numbers_of(net);
  numbers.push_back(value);
  return numbers;
}

template <class Loss, class... X>
void check_split(Loss loss, const X&... arguments) {
  const auto whole = std::make_unique<cg::TrainingWorkspace<Loss, Net, X...>>();
  const auto expected = trained(*whole, loss, arguments...);
  for (const std::size_t count : {1U, 2U, 3U}) {
    Watched threads(count);
    const auto actual = trained(threads, loss, arguments...);
    CHECK(threads.most == count);
    CHECK(gap(actual, expected) < 1e-12);
    CHECK(trained(threads, loss, arguments...) == actual);
  }
}

}  // namespace

TEST_CASE("a split step equals a whole one, and repeats to the bit") {
  check_split(by_tokens, batch.x, batch.y);
  cg::Tensor<int, problems::rows, 4> sparse;
  sparse.fill(-100);
  sparse(3, 1) = sparse(60, 0) = sparse(60, 2) = 1;
  check_split(by_tokens, batch.x, sparse);
  check_split([](const auto& net, auto x, auto scale) { return cg::sum(cg::square(net(x))) * scale; }, batch.x, 0.01);
  check_split(
      [](const auto& net, auto x, auto y) {
        return cg::weighted_mean(cg::max<-1>(net(x)), y >= 0) + cg::sum(cg::square(net.template layer<0>().bias));
      },
      batch.x, batch.y);
  check_split(problems::with_barriers, batch.x, batch.y, cg::DropoutKey{5, 6});
}

TEST_CASE("shares cover every weight once") {
  for (std::size_t offset = 0; offset < 40; ++offset) {
    for (std::size_t workers = 1; workers < 6; ++workers) {
      std::vector<int> weights(37);
      for (std::size_t worker = 0; worker < workers; ++worker) {
        cg::detail::Share<8>::of(worker, workers, 77)
            .for_each_piece(cg::kernels::Constant<37>{}, offset, [&](std::size_t size, std::size_t first) {
              for (std::size_t i = 0; i < size; ++i) ++weights.at(first + i);
            });
      }
      CHECK(weights == std::vector(37, 1));
    }
  }
}

TEST_CASE("a split step that cannot be taken changes nothing") {
  cg::Threads threads(2);
  Net net = initialized<Net>();
  cg::SGD optimizer{net};
  auto bad = batch;
  bad.x(90, 0, 0) = not_a_number;
  CHECK(std::isnan(cg::train_step(threads, by_tokens, net, optimizer, bad.x, bad.y)));
  CHECK(optimizer.skipped_steps() == 1);
  bad.y(90, 0) = 5;
  for (int step = 0; step < 3; ++step)
    check_mentions(error_of([&] { cg::train_step(threads, by_tokens, net, optimizer, batch.x, bad.y); }), {"label 5"});
  CHECK(numbers_of(net) == numbers_of(initialized<Net>()));
}

TEST_CASE("only the first split step allocates") {
  // The jobs take turns, so that what OpenMP's runtime allocates is not counted.
  struct InTurn : cg::Threads {
    using Alone::run;
    using Threads::Threads;
  } team(2);
  Net net = initialized<Net>();
  cg::SGD optimizer{net};
  const auto step = [&] { cg::train_step(team, by_tokens, net, optimizer, batch.x, batch.y); };
  CHECK(allocations_in(step) > 0);
  CHECK(allocations_in(step) == 0);
}

TEST_CASE("fit and predict on threads equal those without") {
  const problems::Batch<230> all;
  const cg::Dataset data{cg::rows<4, 8>(all.x), cg::rows<4>(all.y)};
  const auto fitted = [&](auto&... team) {
    Net net = initialized<Net>();
    cg::Adam optimizer{net};
    const cg::Epoch last =
        cg::fit<problems::rows>(team..., by_tokens, net, optimizer, data, data, {.epochs = 2, .progress = nullptr})
            .epochs.back();
    std::vector<double> numbers = cg::predict<8>(team..., net, cg::rows<4, 8>(all.x));
    CHECK(gap(last.validation_loss.value_or(0), cg::cross_entropy(cg::view<230, 4, 5>(numbers), all.y)) < 1e-12);
    numbers.push_back(last.loss);
    return numbers;
  };
  Watched threads(3);
  CHECK(gap(fitted(threads), fitted()) < 1e-10);
  CHECK(threads.most == 3);
}

TEST_CASE("small work stays on one thread") {
  Watched threads(4);
  auto net = initialized<cg::MLP<3, 4, 1>>();
  cg::SGD optimizer{net};
  const auto x = random_tensor<float, 200, 3>(1);
  CHECK(cg::train_step(threads, squared_error, net, optimizer, x, cg::Tensor<float, 200, 1>{}) > 0);
  CHECK(cg::predict(threads, net, cg::rows<3>(x)).size() == 200);
  CHECK(threads.most == 1);
}
