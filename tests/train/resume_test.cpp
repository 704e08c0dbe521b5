// Which checkpoints `fit` takes for its own, and what it takes from them.
#include <constgrad/train/fit.hpp>

#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

using Net = cg::MLP<2, 3, 2>::with<cg::Tanh>;
using Table = cg::Tensor<float, 11, 2>;

constexpr auto with_dropout = [](const auto& net, auto x, auto y, auto key) {
  return cg::mse(cg::dropout(net(x), 0.25, key), y);
};

/// One start of a program.
struct Program {
  std::filesystem::path checkpoint;
  Net net = initialized<Net>();
  cg::SGD<Net> optimizer{{.learning_rate = 0.2F, .momentum = 0.5F}};
  Table x = random_tensor<float, 11, 2>(1);
  Table y = random_tensor<float, 11, 2>(2);
  Table held_out = -y;
  cg::FitOptions options{.progress = nullptr};

  template <class Loss = decltype(with_dropout)>
  cg::History fit(std::size_t epochs, Loss loss = {}) {
    options.epochs = epochs;
    options.checkpoint = checkpoint;
    return cg::fit<4>(loss, net, optimizer, cg::Dataset{cg::rows<2>(x), cg::rows<2>(y)},
                      cg::Dataset{cg::rows<2>(x), cg::rows<2>(held_out)}, options);
  }

  /// The message with which `fit` fails, after checking that nothing has changed.
  template <class Loss = decltype(with_dropout)>
  std::string refusal(std::size_t epochs, Loss loss = {}) {
    const std::string before = read_file(checkpoint);
    options.history = checkpoint.string() + ".csv";
    const std::string message = error_of([&] { fit(epochs, loss); });
    CHECK(numbers_of(net) == numbers_of(initialized<Net>()));
    CHECK(optimizer.steps() == 0);
    CHECK(read_file(checkpoint) == before);
    CHECK(!std::filesystem::exists(options.history));
    return message;
  }

  /// What `fit` prints.
  std::string notes(std::size_t epochs) {
    const std::string log = checkpoint.string() + ".log";
    options.progress = std::fopen(log.c_str(), "w");
    fit(epochs);
    std::fclose(std::exchange(options.progress, nullptr));
    return read_file(log);
  }
};

template <int Permille>
struct Smoothed {
  constexpr auto operator()(const auto& net, auto x, auto y) const {
    return cg::cross_entropy(net(x), y, {.label_smoothing = Permille / 1000.0});
  }
};

}  // namespace

TEST_CASE("fit refuses a checkpoint of other data, and says which") {
  const ScratchFolder folder;
  Program{folder / "run"}.fit(2);
  Program other{folder / "run"};
  other.y(10, 1) = std::nextafter(other.y(10, 1), 2.0F);
  check_mentions(other.refusal(4), {"other training data", "Remove it"});
  other = {folder / "run"};
  std::swap(other.x, other.y);
  check_mentions(other.refusal(2), {"other training data"});
  other = {folder / "run"};
  other.held_out(0, 0) = 0;
  check_mentions(other.refusal(4), {"other validation data"});
}

TEST_CASE("fit knows a loss by what it computes") {
  const ScratchFolder folder;
  Program{folder / "run"}.fit(2);
  constexpr auto summed = [](const auto& net, auto x, auto y) { return cg::mse<cg::Reduce::sum>(net(x), y); };
  check_mentions(Program{folder / "run"}.refusal(4, summed), {"another loss"});
  constexpr auto respelled = [](const auto& net, auto x, auto y) { return cg::mean(cg::square(y - net(x))); };
  CHECK(Program{folder / "run"}.fit(3, respelled).resumed_epochs == 2);

  // Both losses are zero at these weights.
  Program perfect{folder / "perfect"};
  perfect.net = {};
  perfect.y = {};
  CHECK(perfect.fit(2).epochs.back().loss == 0);
  Program again{folder / "perfect"};
  again.y = {};
  check_mentions(again.refusal(3, summed), {"another loss"});
  CHECK(again.fit(3, respelled).resumed_epochs == 2);
}

TEST_CASE("a little label smoothing makes another loss") {
  const ScratchFolder folder;
  const auto x = random_tensor<float, 64, 2>(1);
  cg::Tensor<int, 64> labels;
  for (std::size_t i = 0; i < 64; ++i) labels[i] = x(i, 0) > 0 ? 1 : 0;
  const auto fit = [&](auto loss) {
    auto net = initialized<Net>();
    cg::SGD optimizer{net, {.learning_rate = 0.2F}};
    return error_of([&] {
      cg::fit<16>(loss, net, optimizer, cg::Dataset{cg::rows<2>(x), cg::rows<>(labels)},
                  {.epochs = 3, .checkpoint = folder / "run", .progress = nullptr});
    });
  };
  CHECK(fit(Smoothed<100>{}).empty());
  check_mentions(fit(Smoothed<105>{}), {"another loss"});
  CHECK(fit(Smoothed<100>{}).empty());
}

TEST_CASE("a resumed run takes the optimizer's options from the caller") {
  const ScratchFolder folder;
  const cg::SGDOptions<float> later{.learning_rate = 0.125F, .momentum = 0.9F, .weight_decay = 0.1F};
  Program unbroken;
  unbroken.fit(2);
  unbroken.optimizer.options = later;
  unbroken.fit(2);
  Program{folder / "run"}.fit(2);
  Program resumed{folder / "run"};
  resumed.optimizer.options = later;
  check_mentions(resumed.notes(4), {"after epoch 2", "options, which differ"});
  CHECK(numbers_of(resumed.net) == numbers_of(unbroken.net));
  CHECK(resumed.fit(4).epochs.back().learning_rate == 0.125);
  check_mentions(Program{folder / "run"}.refusal(4), {"another learning rate", "no epoch left"});
}

TEST_CASE("a finished run is not passed off as one with another schedule") {
  const ScratchFolder folder;
  const auto decaying = [&](double factor) {
    Program program{folder / "run"};
    program.options.schedule = cg::schedule::Step{.every = 1, .factor = factor};
    return program;
  };
  decaying(0.9).fit(2);
  CHECK(decaying(0.9).fit(2).resumed_epochs == 2);
  check_mentions(decaying(0.8).refusal(2), {"schedule", "no epoch left"});
}

TEST_CASE("repeated calls go on with new orders and masks, as one long call does") {
  for (const bool shuffle : {true, false}) {
    for (const bool drop_last : {true, false}) {
      Program once;
      once.options = {.seed = 5, .shuffle = shuffle, .drop_last = drop_last, .progress = nullptr};
      Program looped = once;
      once.fit(4);
      for (int call = 0; call < 4; ++call) looped.fit(1);
      CHECK(numbers_of(looped.net) == numbers_of(once.net));
    }
  }
}

TEST_CASE("a program that calls fit with rising epochs, and prunes in between, can start again anywhere") {
  const ScratchFolder folder;
  const auto run = [](const std::filesystem::path& checkpoint, std::size_t last) {
    Program program{checkpoint};
    for (std::size_t epochs = 2; epochs <= last; epochs += 2) {
      program.net.layer<0>().weight(0, 0) /= 2;
      program.fit(checkpoint.empty() ? 2 : epochs);
      program.optimizer.options.learning_rate /= 2;
    }
    return numbers_of(program.net);
  };
  CHECK(run(folder / "run", 4) == run({}, 4));
  CHECK(run(folder / "run", 8) == run({}, 8));
  CHECK(run(folder / "run", 8) == run({}, 8));
  check_mentions(Program{folder / "run"}.refusal(3), {"of 8 epochs", "run is of 3"});
}

TEST_CASE("a checkpoint replaces other starting weights, and says so") {
  const ScratchFolder folder;
  Program first{folder / "run"};
  first.fit(2);
  CHECK(Program{folder / "run"}.notes(2).find("replaces") == std::string::npos);
  Program other{folder / "run", initialized<Net>(9)};
  check_mentions(other.notes(2), {"replaces the model's weights"});
  CHECK(numbers_of(other.net) == numbers_of(first.net));
}

TEST_CASE("a run that failed inside an epoch goes back to its checkpoint") {
  const ScratchFolder folder;
  Program unbroken;
  unbroken.fit(3);
  Program broken{folder / "run"};
  broken.options.schedule = [](std::uint64_t step) { return step == 5 ? throw std::runtime_error("stop") : 1.0; };
  CHECK(error_of([&] { broken.fit(3); }) == "stop");
  broken.options.schedule = {};
  broken.fit(3);
  CHECK(numbers_of(broken.net) == numbers_of(unbroken.net));
}

TEST_CASE("load gives the weights that fit returned, and load_checkpoint the last") {
  const ScratchFolder folder;
  Program program{folder / "run"};
  program.options.patience = 3;
  const cg::History history = program.fit(100);
  Net loaded;
  cg::load(loaded, folder / "run");
  CHECK(numbers_of(loaded) == numbers_of(program.net));
  loaded = {};
  cg::load(loaded, bytes_of(read_file(folder / "run")));
  CHECK(numbers_of(loaded) == numbers_of(program.net));
  Program last;
  last.fit(history.epochs.size());
  cg::Random random;
  cg::load_checkpoint(loaded, program.optimizer, random, folder / "run");
  CHECK(numbers_of(loaded) == numbers_of(last.net));

  // Without a finite validation loss, no epoch is the best.
  Program unscored{folder / "unscored"};
  unscored.options.patience = 2;
  unscored.held_out.fill(static_cast<float>(not_a_number));
  unscored.fit(5);
  cg::load(loaded, folder / "unscored");
  CHECK(numbers_of(loaded) == numbers_of(unscored.net));
}

TEST_CASE("a finished run writes its history again, and not its checkpoint") {
  const ScratchFolder folder;
  Program{folder / "run"}.fit(2);
  std::filesystem::permissions(folder / "run", std::filesystem::perms::owner_read);
  check_mentions(Program{folder / "run"}.refusal(3), {"read-only"});
  Program again{folder / "run"};
  again.options.history = folder / "history";
  const cg::History history = again.fit(2);
  CHECK(read_file(folder / "history") == history.csv());
  again.options.history = folder / "./run";
  check_mentions(error_of([&] { again.fit(2); }), {"different paths"});
}

TEST_CASE("a checkpoint of one's own loop can name its run") {
  const ScratchFolder folder;
  Program program;
  cg::Random random;
  const auto load = [&](const char* file, const char* run) {
    return error_of([&] { cg::load_checkpoint(program.net, program.optimizer, random, folder / file, run); });
  };
  cg::save_checkpoint(program.net, program.optimizer, random, folder / "named", "seed 1");
  cg::save_checkpoint(program.net, program.optimizer, random, folder / "plain");
  check_mentions(load("named", "seed 2"), {"seed 1", "seed 2"});
  CHECK((load("named", "seed 1") + load("named", "") + load("plain", "seed 2")).empty());
  check_mentions(Program{folder / "plain"}.refusal(1), {"not from fit"});
}
