// Runs the network that 05_from_pytorch.py trained.
#include <CLI/CLI.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/io/export_header.hpp>
#include <constgrad/io/safetensors.hpp>
#include <cstdio>

#include "common/program.hpp"

namespace cg = constgrad;

int main(int argc, char** argv) {
  CLI::App app{"Runs a network that PyTorch trained on sin(a) * b."};
  std::string weights;
  std::string header;
  cg::Tensor<float, 2> x{1, 0.5};
  app.add_option("weights", weights, "The file that 05_from_pytorch.py wrote")->required();
  app.add_option("-a", x[0])->capture_default_str();
  app.add_option("-b", x[1])->capture_default_str();
  app.add_option("--header", header, "Also write the weights as a C++ header");
  return example::run(app, argc, argv, [&] {
    cg::MLP<2, 32, 32, 1>::with<cg::Tanh> net;
    cg::load(net, weights);
    std::printf("%.4f\n", static_cast<double>(net(x)[0]));
    if (!header.empty()) cg::export_header(net, header, "trained");
  });
}
