// Measures every entry, and prints each peer beside ours. The same results go to the file PROGRAM.json.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "harness/outside_peers.hpp"
#include "harness/report.hpp"
#include "harness/timing.hpp"

int main(int argc, char** argv) {
  // Defaults first, so that the caller's flags override them.
  std::vector<std::string> words{argv[0], "--benchmark_repetitions=11", "--benchmark_min_time=0.05",
                                 "--benchmark_enable_random_interleaving=true"};
  words.insert(words.end(), argv + 1, argv + argc);
  std::vector<char*> arguments;
  arguments.reserve(words.size());
  for (std::string& word : words) {
    if (word.starts_with("--benchmark_filter=")) word += "|^peak/";
    arguments.push_back(word.data());
  }
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;

  if (const char* const problems = std::getenv("BENCH_PROBLEMS")) {
    bench::keep_asked_entries(problems);
    for (const bench::Result& result : bench::measure_entries()) std::cout << nlohmann::json(result) << '\n';
    return 0;
  }
  std::vector<bench::Result> results = bench::measure_entries();
  std::ranges::copy(bench::run_outside_peers(results, argv[0]), std::back_inserter(results));
  std::ofstream(words[0] + ".json") << nlohmann::json(results);
  const auto peak = std::ranges::find(results, "peak", &bench::Result::workload);
  return bench::report(results, bench::workloads()["peak"].multiply_adds / peak->nanoseconds) ? 0 : 1;
}
