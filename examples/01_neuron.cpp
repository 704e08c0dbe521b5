// One neuron: its value, its gradients, its formula and its graph.
#include <CLI/CLI.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/io/dot.hpp>
#include <constgrad/io/formula.hpp>
#include <iostream>

#include "common/program.hpp"

namespace cg = constgrad;

constexpr auto neuron = [](auto w1, auto x1, auto w2, auto x2, auto b) { return cg::tanh(w1 * x1 + w2 * x2 + b); };

int main(int argc, char** argv) {
  CLI::App app{"Differentiates one tanh neuron."};
  bool graph = false;
  app.add_flag("--dot", graph, "Print the graph for Graphviz instead");
  return example::run(app, argc, argv, [&] {
    constexpr double bias = 6.8813735870195432;
    const std::vector<std::string> names{"w1", "x1", "w2", "x2", "b"};
    if (graph) {
      std::cout << cg::to_dot(neuron, {.names = names, .numbers = true}, -3.0, 2.0, 1.0, 0.0, bias);
      return;
    }
    const auto [y, w1, w2, b] = cg::value_and_grad<0, 2, 4>(neuron, -3.0, 2.0, 1.0, 0.0, bias);
    std::cout << cg::formula(neuron, names, -3.0, 2.0, 1.0, 0.0, bias) << " = " << y << '\n';
    std::cout << "d/dw1 = " << w1 << ", d/dw2 = " << w2 << ", d/db = " << b << '\n';
  });
}
