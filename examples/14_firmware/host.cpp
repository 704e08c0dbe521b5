// Trains the policy, and writes the headers that the device includes into the folder in its argument.
#include <constgrad/int8/quantize.hpp>
#include <constgrad/io/export_header.hpp>
#include <filesystem>
#include <iostream>
#include <vector>

#include "controller.hpp"

namespace cg = constgrad;

int main(int argc, char** argv) {
  if (argc != 2) return std::cerr << "usage: firmware_host FOLDER\n", 2;
  const std::filesystem::path folder = argv[1];

  firmware::Policy policy;
  cg::initialize(policy, 1);
  cg::Adam optimizer{policy};
  cg::Random random;
  std::vector<float> samples;
  for (int step = 0; step < 20000; ++step) {
    const firmware::Sensors x = firmware::read_sensors(random);
    cg::train_step([](const auto& net, auto a, auto b) { return cg::mse(net(a), b); }, policy, optimizer, x,
                   firmware::ideal_action(x, 1));
    if (step < 500) samples.insert(samples.end(), x.begin(), x.end());
  }
  cg::export_header(policy, folder / "policy_weights.hpp", "policy_weights");
  cg::export_header(cg::quantize(policy, samples), folder / "policy_int8.hpp", "policy_int8");

  firmware::Controller controller;
  firmware::Results results;
  firmware::run(policy, controller, results);
  cg::export_header(results, folder / "host_results.hpp", "host_results");
}
