// Runs and files of a model that is larger than a thread's stack, and that a team splits.
#include <constgrad/io/export_header.hpp>
#include <constgrad/parallel/threads.hpp>
#include <constgrad/train/fit.hpp>

#include "support/files.hpp"
#include "support/stack.hpp"
#include "support/testing.hpp"

namespace {

using Net = cg::MLP<64, 256, 64>::with<cg::Tanh>::as<double>;

struct Run {
  std::unique_ptr<Net> net = std::make_unique<Net>();
  std::unique_ptr<cg::Adam<Net>> optimizer = std::make_unique<cg::Adam<Net>>();
  std::vector<double> x = std::vector<double>(std::size_t{64} * 64);

  Run() {
    cg::initialize(*net, 1);
    cg::Random random{2};
    for (double& number : x) number = random.uniform<double>();
  }

  cg::History fit(auto& team, std::size_t epochs, const std::filesystem::path& checkpoint) {
    const cg::Dataset data{cg::rows<64>(x), cg::rows<64>(x)};
    return cg::fit<64>(team, squared_error, *net, *optimizer, data, data,
                       {.epochs = epochs, .patience = 5, .checkpoint = checkpoint, .progress = nullptr});
  }
};

}  // namespace

TEST_CASE("fit, resuming, save, load and export run on a short stack") {
  const ScratchFolder folder;
  Run run;
  const auto loaded = std::make_unique<Net>();
  cg::Alone alone;
  run_on_stack(short_stack, [&] {
    run.fit(alone, 1, folder / "run");
    run.fit(alone, 2, folder / "run");
    cg::save(*run.net, folder / "net");
    cg::export_header(*run.net, folder / "net.hpp", "net");
    cg::Random random;
    cg::load_checkpoint(*loaded, *run.optimizer, random, folder / "run");
    cg::load(*loaded, folder / "net");
  });
  CHECK(numbers_of(*loaded) == numbers_of(*run.net));
}

TEST_CASE("another team resumes the same run") {
  const ScratchFolder folder;
  cg::Alone alone;
  cg::Threads two(2);
  Run{}.fit(alone, 1, folder / "run");
  CHECK(Run{}.fit(two, 2, folder / "run").resumed_epochs == 1);
  CHECK(Run{}.fit(alone, 3, folder / "run").resumed_epochs == 2);
}
