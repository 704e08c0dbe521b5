// Writes files for round_trip.py to open, and the header that export_test.cpp includes.
#include <constgrad/io/checkpoint.hpp>
#include <constgrad/io/export_header.hpp>
#include <filesystem>

#include "pytorch/classifier.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): an exception should fail the build.
  namespace cg = constgrad;
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  testing::Classifier<float> net;
  cg::initialize(net, 7);
  const cg::Tensor<float, 2, 3> x{{{1, 2, 3}, {-1, 0.5, 0}}};
  const auto [loss, gradient] =
      cg::value_and_grad([](const auto& model, auto rows) { return cg::sum(cg::square(model(rows))); }, net, x);
  cg::save(net, folder / "model.safetensors");
  cg::save(gradient, folder / "gradient.safetensors");
  cg::export_header(net, folder / "exported.hpp", "exported");

  cg::Buffer<double, 5> edges;
  edges = {-0.0, 0.1, std::numeric_limits<double>::denorm_min(), std::numeric_limits<double>::max(),
           -std::numeric_limits<double>::infinity()};
  cg::export_header(edges, folder / "edges.hpp", "edges");
}
