// Every file that release 0.1.0 saved opens whole, and gives what that release gave.
#include <constgrad/io/checkpoint.hpp>

#include "fixtures/release_0_1_0/float_header.inc"
#include "fixtures/release_0_1_0/int8_header.inc"
#include "io/release_models.hpp"
#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

std::filesystem::path released(const std::string& name) { return CONSTGRAD_FIXTURES "/release_0_1_0/" + name; }

void check_results(const release::Results& results, double tolerance = 1e-5) {
  const nlohmann::json expected = nlohmann::json::parse(read_file(released("results.json")));
  for (const auto& [name, numbers] : results) {
    INFO(name);
    CHECK(gap(numbers, expected.at(name).get<release::Numbers>()) <= tolerance);
  }
}

template <class M>
void check_weights(const std::string& file, double tolerance) {
  M model;
  cg::load(model, released(file));
  CHECK(numbers_of(model) == numbers_of(release::filled<M>()));
  check_results(release::outputs_of(model), tolerance);
}

template <class Optimizer>
void check_checkpoint(const std::string& name) {
  release::Trained net;
  Optimizer optimizer;
  cg::Random random;
  cg::load_checkpoint(net, optimizer, random, released(name + ".safetensors"));
  CHECK(random.state == 7);
  CHECK(optimizer.steps() == 3);
  release::take_steps(net, optimizer);
  check_results({{name, numbers_of(net)}});
}

void check_losses(const cg::History& history) {
  release::Numbers losses;
  losses.reserve(history.epochs.size());
  for (const cg::Epoch& epoch : history.epochs) losses.push_back(epoch.loss);
  check_results({{"fit losses", losses}}, 1e-4);
}

}  // namespace

TEST_CASE("weights of 0.1.0 open, for each kind of layer") {
  check_weights<release::Layers>("layers.safetensors", 1e-5);
  check_weights<release::Transformers>("transformers.safetensors", 1e-4);
  check_weights<release::Doubles>("doubles.safetensors", 1e-12);
}

TEST_CASE("headers that 0.1.0 exported compile, in float and in int8") {
  CHECK(numbers_of(released_layers<release::Layers>) == numbers_of(release::filled<release::Layers>()));
  check_results(release::outputs_of(released_layers<release::Layers>));
  check_results(release::outputs_of(released_int8<release::ForInt8>));
}

TEST_CASE("checkpoints of 0.1.0 go on, with each optimizer") {
  check_checkpoint<cg::SGD<release::Trained>>("sgd");
  check_checkpoint<cg::Adam<release::Trained>>("adam");
  check_checkpoint<cg::AdamW<release::Trained>>("adamw");
}

TEST_CASE("fit shuffles as 0.1.0 did, and takes its checkpoint, which has no marks") {
  auto net = release::filled<release::Trained>();
  const cg::History whole = release::fit(net, 100, {});
  check_losses(whole);

  release::Trained best;
  cg::load(best, released("fit.safetensors"));
  check_results({{"fit weights", numbers_of(best)}}, 0);

  const ScratchFolder folder;
  write_file(folder / "run", read_file(released("fit.safetensors")));
  release::Trained resumed;
  const cg::History joined = release::fit(resumed, 100, folder / "run");
  CHECK(joined.resumed_epochs == whole.epochs.size() - 2);
  check_losses(joined);
  CHECK(numbers_of(resumed) == numbers_of(best));
  // It has marks now, and any of its old epochs may have been the end of a call.
  CHECK(release::fit(resumed, 1, folder / "run").resumed_epochs == whole.epochs.size());
}

TEST_CASE("the marks in a checkpoint hold in another build") {
  const ScratchFolder folder;
  write_file(folder / "run", read_file(CONSTGRAD_FIXTURES "/marked_run.safetensors"));
  release::Trained net;
  const cg::History history = release::fit(net, 100, folder / "run");
  CHECK(history.resumed_epochs == 2);
  check_losses(history);
}
