#include <fcntl.h>

#include <constgrad/train/fit.hpp>
#include <constgrad/train/predict.hpp>

#include "support/allocations.hpp"
#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

using Net = cg::MLP<2, 3, 2>::with<cg::Tanh>::as<double>;

const auto xs = random_tensor<double, 11, 2>(1);
const auto ys = random_tensor<double, 11, 2>(2);

auto dataset(const auto& x, const auto& y) { return cg::Dataset{cg::rows<2>(x), cg::rows<2>(y)}; }

/// An epoch over 11 rows in batches of 4 must equal steps on 4, 4 and 3 rows. Returns the epoch, and their losses.
template <class Loss, class Y>
std::pair<cg::Epoch, std::array<double, 3>> check_epoch(Loss loss, const Y& targets, auto rows) {
  auto net = initialized<Net>();
  auto expected = net;
  cg::SGD optimizer{net, {.learning_rate = 0.1}};
  const cg::Dataset data{cg::rows<2>(xs), rows};
  const cg::History history =
      cg::fit<4>(loss, net, optimizer, data, data, {.epochs = 1, .shuffle = false, .progress = nullptr});
  const std::array losses{
      cg::train_step(loss, expected, optimizer, cg::slice<0, 0, 4>(xs), cg::slice<0, 0, 4>(targets)),
      cg::train_step(loss, expected, optimizer, cg::slice<0, 4, 8>(xs), cg::slice<0, 4, 8>(targets)),
      cg::train_step(loss, expected, optimizer, cg::slice<0, 8, 11>(xs), cg::slice<0, 8, 11>(targets))};
  CHECK(gap(numbers_of(net), numbers_of(expected)) < 1e-14);
  return {history.epochs.at(0), losses};
}

struct Run {
  Net net = initialized<Net>();
  cg::SGD<Net> optimizer{{.learning_rate = 0.2, .momentum = 0.5}};

  cg::History fit(const cg::FitOptions& options, const cg::Tensor<double, 11, 2>& validation_targets = ys) {
    return cg::fit<4>(squared_error, net, optimizer, dataset(xs, ys), dataset(xs, validation_targets), options);
  }
};

}  // namespace

TEST_CASE("a last partial batch is neither dropped nor miscounted") {
  const auto [epoch, losses] = check_epoch(squared_error, ys, cg::rows<2>(ys));
  CHECK(gap(epoch.loss, ((4 * losses[0]) + (4 * losses[1]) + (3 * losses[2])) / 11) < 1e-14);
  check_epoch([](const auto& net, auto x, auto y) { return cg::mse<cg::Reduce::sum>(net(x), y); }, ys, cg::rows<2>(ys));
  const cg::Tensor<int, 11> labels{0, 1, 1, 0, -100, 1, 0, 0, 1, -100, 0};
  check_epoch(classification, labels, cg::rows<>(labels));

  Run run;
  const cg::History history = run.fit({.epochs = 1, .progress = nullptr});
  CHECK(gap(history.epochs[0].validation_loss.value_or(0), cg::mse(run.net(xs), ys)) < 1e-14);
}

TEST_CASE("shuffling follows the seed, and a schedule the step") {
  const auto weights = [](std::uint64_t seed) {
    Run run;
    const cg::History history =
        run.fit({.epochs = 2, .seed = seed, .schedule = cg::schedule::Step{4, 0.5}, .progress = nullptr});
    CHECK(history.epochs[0].learning_rate == 0.2);
    CHECK(history.epochs[1].learning_rate == 0.1);
    CHECK(run.optimizer.options.learning_rate == 0.2);
    return numbers_of(run.net);
  };
  CHECK(weights(1) == weights(1));
  CHECK(weights(1) != weights(2));
}

TEST_CASE("a loss that takes a key has dropout in training, and none in validation") {
  constexpr auto loss = [](const auto& net, auto x, auto y, auto key) {
    return cg::mse(cg::dropout(net(x), 0.5, key), y);
  };
  auto net = initialized<Net>();
  cg::SGD optimizer{net, {.learning_rate = 0}};
  const cg::Epoch epoch =
      cg::fit<4>(loss, net, optimizer, dataset(xs, ys), dataset(xs, ys), {.epochs = 1, .progress = nullptr}).epochs[0];
  CHECK(gap(epoch.validation_loss.value_or(0), cg::mse(net(xs), ys)) < 1e-14);
  CHECK(gap(epoch.loss, cg::mse(net(xs), ys)) > 1e-3);
}

TEST_CASE("early stopping ends with the best weights, also across a checkpoint") {
  const ScratchFolder folder;
  const auto opposite = -ys;
  Run unbroken;
  const cg::History history = unbroken.fit({.epochs = 500, .patience = 5, .progress = nullptr}, opposite);
  const std::size_t best = history.best().value_or(0);
  CHECK(history.epochs.size() == best + 6);
  CHECK(gap(cg::mse(unbroken.net(xs), opposite), history.epochs[best].validation_loss.value_or(0)) < 1e-14);

  cg::FitOptions options{.epochs = best + 3,
                         .patience = 5,
                         .checkpoint = folder / "run",
                         .history = folder / "run.csv",
                         .progress = nullptr};
  Run{}.fit(options, opposite);
  options.epochs = 500;
  Run resumed;
  const cg::History joined = resumed.fit(options, opposite);
  CHECK(numbers_of(resumed.net) == numbers_of(unbroken.net));
  CHECK(joined.epochs.back().loss == history.epochs.back().loss);
  CHECK(joined.epochs.front().loss == history.epochs.front().loss);
  const std::string csv = read_file(folder / "run.csv");
  CHECK(csv.starts_with("epoch,loss,validation_loss,learning_rate,skipped_steps,seconds\n1,0."));
  CHECK(static_cast<std::size_t>(std::count(csv.begin(), csv.end(), '\n')) == best + 7);

  cg::Random random;
  cg::load_checkpoint(resumed.net, resumed.optimizer, random, folder / "run");
  options.seed = 9;
  check_mentions(error_of([&] { resumed.fit(options); }), {"seed 0", "seed 9", "Remove it"});
}

TEST_CASE("bad data is a clear error") {
  const std::vector<double> six(6);
  const std::vector<double> five(5);
  const std::vector<double> none;
  check_mentions(error_of([&] { dataset(xs, six); }), {"different lengths: 11 and 3 rows"});
  check_mentions(error_of([&] { cg::rows<2>(five); }), {"5 numbers do not make whole rows of 2"});
  Run run;
  const auto fit = [&](const auto& data, const cg::FitOptions& options) {
    return error_of([&] { cg::fit<4>(squared_error, run.net, run.optimizer, data, options); });
  };
  check_mentions(fit(dataset(none, none), {}), {"no rows"});
  check_mentions(fit(dataset(xs, ys), {.patience = 1}), {"needs a validation"});
  check_mentions(fit(dataset(xs, ys), {.checkpoint = "/absent/folder/run"}), {"cannot write"});
  const auto broken = xs * not_a_number;
  check_mentions(fit(dataset(broken, ys), {.max_skipped_steps = 2, .progress = nullptr}),
                 {"epoch 1: 2 steps in a row", "not finite"});
  check_mentions(fit(dataset(broken, ys), {.progress = nullptr}), {"3 steps in a row"});
  CHECK(numbers_of(run.net) == numbers_of(Run{}.net));
}

TEST_CASE("progress is a live line on a terminal, and plain lines in a pipe") {
  const auto shown = [](int reading, int writing) {
    std::FILE* const stream = fdopen(writing, "w");
    Run{}.fit({.epochs = 2, .progress = stream});
    std::fclose(stream);
    std::string text;
    std::array<char, 256> piece{};
    for (ssize_t count = 0; (count = read(reading, piece.data(), piece.size())) > 0;)
      text.append(piece.data(), static_cast<std::size_t>(count));
    close(reading);
    return text;
  };
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const std::string piped = shown(ends[0], ends[1]);
  check_mentions(piped, {"epoch 1/2  loss 0.", "  validation 0.", "\nepoch 2/2"});
  CHECK(piped.find_first_of("\r\033") == std::string::npos);
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  REQUIRE((terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0));
  check_mentions(shown(terminal, open(ptsname(terminal), O_WRONLY | O_NOCTTY)),
                 {"\r 18%  loss", "rows/s", " left", "epoch 2/2"});
}

TEST_CASE("predict takes any number of rows") {
  const auto net = initialized<Net>();
  const auto x = random_tensor<double, 40, 2>(3);
  const auto expected = net(x);
  for (std::size_t count = 0; count <= 40; ++count) {
    const std::span<const double> inputs(x.data(), 2 * count);
    std::vector<double> outputs(2 * count);
    CHECK(allocations_in([&] { cg::predict<16>(net, cg::rows<2>(inputs), outputs); }) == 0);
    CHECK(gap(outputs, std::span(expected.data(), 2 * count)) < 1e-15);
  }
  CHECK(gap(cg::predict(net, cg::rows<2>(x)), expected) < 1e-15);
  std::vector<double> few(3);
  check_mentions(error_of([&] { cg::predict(net, cg::rows<2>(x), few); }), {"40 rows give 80 outputs", "room for 3"});
}

TEST_CASE("predict takes a wide model through batches, small groups and single rows") {
  using Wide = cg::Linear<70, 60, double>;
  const auto net = initialized<Wide>();
  const auto x = random_tensor<double, 90, 70>(3);
  const auto expected = net(x);
  cg::InferenceWorkspace<Wide, cg::Tensor<double, 32, 70>> workspace;
  for (std::size_t count = 0; count <= 90; ++count) {
    std::vector<double> outputs(60 * count);
    const auto inputs = cg::rows<70>(std::span(x.data(), 70 * count));
    CHECK(allocations_in([&] { cg::predict<32>(workspace, net, inputs, outputs); }) == 0);
    CHECK(gap(outputs, std::span(expected.data(), 60 * count)) < 1e-13);
  }
}
