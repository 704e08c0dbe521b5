// Hands our workloads to peers that run as programs of their own, and collects their results.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "harness/entry.hpp"

namespace bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Result, workload, contender, nanoseconds, result, allocations, bytes,
                                                compile_seconds, code_bytes, shares_unit)

/// Each peer reads the list in BENCH_PROBLEMS, and prints a line of JSON for each result. Python is the interpreter
/// named by PYTHON. `program` with "_libtorch" after it is libtorch's, if CMake found that.
inline std::vector<Result> run_outside_peers(const std::vector<Result>& measured, const std::string& program) {
  const auto folder = std::filesystem::temp_directory_path() / ("constgrad-peers-" + std::to_string(getpid()));
  std::filesystem::create_directory(folder);
  nlohmann::json problems = nlohmann::json::array();
  for (const Result& own : measured) {
    const Workload& workload = workloads()[own.workload];
    if (own.contender != ours || !workload.save) continue;
    const auto file = folder / std::to_string(problems.size());
    workload.save(file);
    problems.push_back({{"workload", own.workload},
                        {"kind", workload.kind},
                        {"file", file},
                        {"checked_iterations", workload.checked_iterations}});
  }
  std::ofstream(folder / "problems.json") << problems;
  setenv("BENCH_PROBLEMS", (folder / "problems.json").c_str(), 1);
  setenv("BENCH_SCRIPTS", BENCH_PEERS, 1);
  setenv("BENCH_PROGRAM", program.c_str(), 1);

  std::vector<Result> results;
  for (const std::string peer : {"libtorch", "jax", "torch", "onnx", "micrograd"}) {
    if (problems.empty()) break;
    const std::string command = peer == "libtorch" ? R"("${BENCH_PROGRAM}_libtorch")"
                                                   : R"("${PYTHON:-python3}" "$BENCH_SCRIPTS/)" + peer + R"(_peer.py")";
    if (std::system((command + R"( >"$BENCH_PROBLEMS.results" 2>"$BENCH_PROBLEMS.errors")").c_str()) != 0) {
      std::string last;
      std::ifstream errors(folder / "problems.json.errors");
      for (std::string line; std::getline(errors, line);) last = line;
      std::printf("%s did not finish (%s). docs/speed.md says how to install the peers.\n", peer.c_str(), last.c_str());
    }
    std::ifstream lines(folder / "problems.json.results");
    for (std::string line; std::getline(lines, line);) results.push_back(nlohmann::json::parse(line).get<Result>());
  }
  std::filesystem::remove_all(folder);
  return results;
}

/// For such a peer in C++: keeps only the entries that are asked for.
inline void keep_asked_entries(const char* problems) {
  std::vector<Entry> asked;
  for (const auto& problem : nlohmann::json::parse(std::ifstream(problems))) {
    std::ranges::copy_if(entries(), std::back_inserter(asked),
                         [&](const Entry& entry) { return entry.workload == problem["workload"].get<std::string>(); });
  }
  entries() = asked;
}

}  // namespace bench
