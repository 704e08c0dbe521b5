// A physics-informed network: it solves a differential equation by having the equation as its loss.
#include <CLI/CLI.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/io/safetensors.hpp>
#include <iostream>

#include "common/csv.hpp"
#include "common/oscillator.hpp"
#include "common/program.hpp"

namespace cg = constgrad;

template <std::size_t Count>
cg::Tensor<float, Count, 1> zero_to_one() {
  return cg::reshape<Count, 1>(cg::positions(cg::Tensor<float, Count>{})) / (Count - 1);
}

int main(int argc, char** argv) {
  CLI::App app{"Solves u'' + 2 u' + 37 u = 0 from t = 0 to 1."};
  std::filesystem::path folder;
  std::uint64_t steps = 30000;
  app.add_option("--steps", steps)->check(CLI::Range(1, 100000000))->capture_default_str();
  app.add_option("--output", folder, "Write files for 12_physics.gnuplot and 12_physics.py here")
      ->check(CLI::ExistingDirectory);
  return example::run(app, argc, argv, [&] {
    example::Oscillator net;
    cg::initialize(net, 1);
    const auto points = zero_to_one<64>();
    if (!folder.empty()) {
      cg::save(net, folder / "initial.safetensors");
      cg::save(std::get<1>(cg::value_and_grad(example::oscillator_loss, net, points)), folder / "gradient.safetensors");
    }
    cg::Adam optimizer{net};
    for (std::uint64_t step = 0; step < steps; ++step) {
      optimizer.options.learning_rate = static_cast<float>(3e-3 * cg::schedule::Cosine{steps}(step));
      const float value = cg::train_step(example::oscillator_loss, net, optimizer, points);
      if (step % 10000 == 0 || step + 1 == steps) std::cout << "step " << step << "  loss " << value << '\n';
    }

    const auto t = zero_to_one<201>();
    const auto learned = cg::evaluate(example::solution, t, net);
    const auto exact = cg::exp(-t) * (cg::cos(6 * t) + (cg::sin(6 * t) / 6));
    std::cout << "largest error " << std::fixed << cg::max(cg::abs(learned - exact)) << '\n';
    if (folder.empty()) return;
    example::Csv file(folder / "physics.csv", "t,learned,exact,error");
    for (std::size_t i = 0; i < t.size(); ++i) file.row(t[i], learned[i], exact[i], learned[i] - exact[i]);
  });
}
