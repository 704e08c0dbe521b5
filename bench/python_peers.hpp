// Hands our problems to the scripts in peers/, and collects their times.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "harness.hpp"

namespace bench {

struct Result {
  std::string workload;
  std::string contender;
  double nanoseconds;
  double result;
};

/// Runs them with the interpreter named by PYTHON. A script whose framework is missing gives no results.
inline std::vector<Result> run_python_peers(const std::vector<const Entry*>& ours) {
  const auto folder = std::filesystem::temp_directory_path() / ("constgrad-peers-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  nlohmann::json problems = nlohmann::json::array();
  for (const Entry* entry : ours) {
    if (!entry->save) continue;
    const auto file = folder / std::to_string(problems.size());
    entry->save(file);
    problems.push_back({{"workload", entry->workload},
                        {"kind", entry->python_problem},
                        {"file", file},
                        {"checked_iterations", entry->checked_iterations}});
  }
  std::ofstream(folder / "problems.json") << problems;
  setenv("BENCH_FOLDER", folder.c_str(), 1);
  setenv("BENCH_SCRIPTS", BENCH_PEERS, 1);

  std::vector<Result> results;
  for (const std::string framework : {"jax", "torch"}) {
    if (problems.empty()) break;
    const std::string command = R"("${PYTHON:-python3}" "$BENCH_SCRIPTS/)" + framework +
                                R"(_peer.py" "$BENCH_FOLDER/problems.json" >"$BENCH_FOLDER/results")";
    if (std::system(command.c_str()) != 0)
      std::printf("No times from %s. docs/speed.md says how to install the peers.\n", framework.c_str());
    std::ifstream lines(folder / "results");
    for (std::string line; std::getline(lines, line);) {
      const auto row = nlohmann::json::parse(line);
      results.push_back({row["workload"], row["contender"], row["nanoseconds"], row["result"]});
    }
  }
  std::filesystem::remove_all(folder);
  return results;
}

}  // namespace bench
