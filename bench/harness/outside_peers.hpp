// Hands our workloads to peers that run as programs of their own, and collects their results.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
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
                                                compile_seconds, code_bytes, shares_unit, ratio)

/// Times our entry of a workload whenever a peer asks, so that both see the machine in the same state.
class OurTurns {
 public:
  double nanoseconds(const Result& own) {
    if (own.workload != workload_) {
      workload_ = own.workload;
      run_ = std::ranges::find_if(entries(), [&](const Entry& entry) {
               return entry.workload == workload_ && entry.contender == ours;
             })->start();
    }
    const auto count = static_cast<std::size_t>(1e8 / own.nanoseconds) + 1;
    run_(1);
    const auto start = std::chrono::steady_clock::now();
    run_(count);
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() /
           static_cast<double>(count);
  }

 private:
  std::string workload_;
  Runner run_;
};

/// Runs a peer, and returns whether it finished. It prints a line of JSON for each result, and one with a `turn` when
/// it wants our time for that workload. It reads the answer from the pipe `answers`.
inline bool talk_to_peer(const std::string& command, const std::filesystem::path& answers,
                         const std::vector<Result>& measured, std::vector<Result>& results) {
  std::fstream to_peer(answers, std::ios::in | std::ios::out);  // Both ways, so that opening it waits for nobody.
  std::FILE* const from_peer = popen(command.c_str(), "r");
  OurTurns turns;
  for (std::array<char, 4096> line{}; std::fgets(line.data(), line.size(), from_peer) != nullptr;) {
    const auto message = nlohmann::json::parse(line.data());
    if (message.contains("turn")) {
      const std::string workload = message["turn"];
      const auto is_ours = [&](const Result& one) { return one.workload == workload && one.contender == ours; };
      to_peer << turns.nanoseconds(*std::ranges::find_if(measured, is_ours)) << '\n' << std::flush;
    } else {
      results.push_back(message.get<Result>());
    }
  }
  return pclose(from_peer) == 0;
}

/// Each peer reads the list in BENCH_PROBLEMS. Python is the interpreter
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
  const auto answers = folder / "problems.json.answers";
  mkfifo(answers.c_str(), 0600);
  setenv("BENCH_PROBLEMS", (folder / "problems.json").c_str(), 1);
  setenv("BENCH_SCRIPTS", BENCH_PEERS, 1);
  setenv("BENCH_PROGRAM", program.c_str(), 1);

  std::vector<Result> results;
  for (const std::string peer : {"libtorch", "jax", "torch", "onnx", "micrograd"}) {
    if (problems.empty()) break;
    const std::string command = peer == "libtorch" ? R"("${BENCH_PROGRAM}_libtorch")"
                                                   : R"("${PYTHON:-python3}" "$BENCH_SCRIPTS/)" + peer + R"(_peer.py")";
    if (!talk_to_peer(command + R"( <"$BENCH_PROBLEMS.answers" 2>"$BENCH_PROBLEMS.errors")", answers, measured,
                      results)) {
      std::string last;
      std::ifstream errors(folder / "problems.json.errors");
      for (std::string line; std::getline(errors, line);) last = line;
      std::printf("%s did not finish (%s). docs/speed.md says how to install the peers.\n", peer.c_str(), last.c_str());
    }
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
