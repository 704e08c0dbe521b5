// Trains the 41-parameter network on four examples.
#include <CLI/CLI.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/io/dot.hpp>
#include <constgrad/io/summary.hpp>
#include <iostream>

#include "common/program.hpp"

namespace cg = constgrad;

using Net = cg::MLP<3, 4, 4, 1>::with<cg::Tanh>;
static_assert(cg::parameter_count<Net> == 41);

constexpr auto loss = [](const auto& net, auto x, auto y) { return cg::mse(net(x), y); };

int main(int argc, char** argv) {
  CLI::App app{"Trains a 3-4-4-1 network on four examples."};
  bool graph = false;
  app.add_flag("--dot", graph, "Print the untrained network's graph for Graphviz instead");
  return example::run(app, argc, argv, [&] {
    Net net;
    cg::initialize(net, 42);
    const cg::Tensor<float, 4, 3> xs{{{2, 3, -1}, {3, -1, 0.5}, {0.5, 1, 1}, {1, 1, -1}}};
    const cg::Tensor<float, 4, 1> ys{{{1}, {-1}, {-1}, {1}}};
    if (graph) {
      std::cout << cg::to_dot(cg::forward, {.names = {"", "x"}, .numbers = true}, net, cg::view<3>(xs.data()));
      return;
    }
    std::cout << cg::summary<cg::Shape<4, 3>>(net) << '\n';
    cg::SGD optimizer{net, {.learning_rate = 0.05F}};
    for (int step = 0; step <= 200; ++step) {
      const float value = cg::train_step(loss, net, optimizer, xs, ys);
      if (step % 50 == 0) std::cout << "step " << step << "  loss " << value << '\n';
    }
    std::cout << "targets     " << cg::reshape<4>(ys) << "\npredictions " << cg::reshape<4>(net(xs)) << '\n';
  });
}
