// Separates two interleaved half circles, and writes what 03_moons.gnuplot draws.
#include <CLI/CLI.hpp>
#include <cmath>
#include <constgrad/constgrad.hpp>
#include <constgrad/train/fit.hpp>
#include <constgrad/train/predict.hpp>
#include <filesystem>
#include <iostream>
#include <numbers>
#include <vector>

#include "common/csv.hpp"
#include "common/program.hpp"

namespace cg = constgrad;

using Net = cg::MLP<2, 16, 16, 1>;
constexpr auto loss = [](const auto& net, auto x, auto y) { return cg::hinge(net(x), y); };

struct Moons {
  std::vector<float> points;
  std::vector<float> sides;  // -1 or 1

  Moons(std::size_t count, float noise, cg::Random& random) {
    for (std::size_t i = 0; i < count; ++i) {
      const float side = i % 2 == 0 ? 1 : -1;
      const float angle = std::numbers::pi_v<float> * random.uniform<float>();
      points.push_back((side * (std::cos(angle) - 0.5F)) + (noise * cg::normal<float>(random)));
      points.push_back((side * (std::sin(angle) - 0.25F)) + (noise * cg::normal<float>(random)));
      sides.push_back(side);
    }
  }

  [[nodiscard]] auto dataset() const { return cg::Dataset{cg::rows<2>(points), cg::rows<1>(sides)}; }
};

void write_points(const std::filesystem::path& path, const std::vector<float>& points,
                  const std::vector<float>& values) {
  example::Csv file(path, "x,y,value");
  for (std::size_t i = 0; i < values.size(); ++i) file.row(points[2 * i], points[(2 * i) + 1], values[i]);
}

int main(int argc, char** argv) {
  CLI::App app{"Trains a 2-16-16-1 network on two moons."};
  std::filesystem::path folder;
  float noise = 0.15F;
  cg::FitOptions options{.epochs = 60, .patience = 15};
  app.add_option("--output", folder, "Write CSV files for gnuplot to this folder")->check(CLI::ExistingDirectory);
  app.add_option("--noise", noise)->check(CLI::Range(0.0, 10.0))->capture_default_str();
  app.add_option("--epochs", options.epochs)->check(CLI::Range(1, 100000))->capture_default_str();
  app.add_option("--seed", options.seed);
  return example::run(app, argc, argv, [&] {
    cg::Random random{options.seed};
    const Moons training(300, noise, random);
    const Moons validation(300, noise, random);
    Net net;
    cg::initialize(net, options.seed);
    cg::Adam optimizer{net, {.learning_rate = 0.01F}};
    if (!folder.empty()) options.history = folder / "history.csv";
    cg::fit<32>(loss, net, optimizer, training.dataset(), validation.dataset(), options);

    const std::vector<float> scores = cg::predict(net, cg::rows<2>(validation.points));
    int right = 0;
    for (std::size_t i = 0; i < scores.size(); ++i) right += scores[i] * validation.sides[i] > 0 ? 1 : 0;
    std::cout << right << " of " << scores.size() << " validation points are on the right side\n";
    if (folder.empty()) return;

    std::vector<float> grid;
    for (int row = -75; row <= 75; ++row) {
      for (int column = -100; column <= 100; ++column)
        grid.insert(grid.end(), {static_cast<float>(column) / 50, static_cast<float>(row) / 50});
    }
    write_points(folder / "points.csv", training.points, training.sides);
    write_points(folder / "grid.csv", grid, cg::predict(net, cg::rows<2>(grid)));
  });
}
