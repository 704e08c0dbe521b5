// Describes the workloads, and writes their weights and data for the Python peers.
#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "constgrad/io/safetensors.hpp"
#include "mlp/workloads.hpp"

namespace {

template <class Problem>
void save(const std::filesystem::path& path) {
  using T = typename Problem::Number;
  const Problem problem;
  const std::vector<T> labels(problem.labels.begin(), problem.labels.end());
  constgrad::safetensors::Contents<const T> contents;
  const auto add = [&](const std::string& name, std::vector<std::uint64_t> shape, const std::vector<T>& numbers) {
    contents.tensors.push_back({name, shape, numbers.data(), numbers.size(), false, true});
  };
  for (std::size_t i = 0; i < Problem::layers; ++i) {
    add("model." + std::to_string(2 * i) + ".weight", {Problem::widths[i + 1], Problem::widths[i]}, problem.weights[i]);
    add("model." + std::to_string(2 * i) + ".bias", {Problem::widths[i + 1]}, problem.biases[i]);
  }
  add("x", {Problem::batches, Problem::batch, Problem::inputs}, problem.x);
  add("y", {Problem::batches, Problem::batch, Problem::outputs}, problem.y);
  add("labels", {Problem::batches, Problem::batch}, labels);
  constgrad::safetensors::write(contents, path);
}

template <class... Problems>
bool offer(bench::Workloads<Problems...> /*problems*/) {
  constexpr std::array kinds{"infer", "regress_by_sgd", "regress", "classify"};
  ((bench::workloads()[Problems::name()].kind = kinds.at(static_cast<std::size_t>(Problems::task))), ...);
  ((bench::workloads()[Problems::name()].save = save<Problems>), ...);
  return true;
}

const bool offered = offer(bench::MlpWorkloads{});

}  // namespace
