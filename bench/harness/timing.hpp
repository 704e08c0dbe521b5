// Times every entry of this program with Google Benchmark.
#pragma once

#include <benchmark/benchmark.h>
#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

#include <algorithm>
#include <fstream>
#include <map>
#include <string>
#include <vector>

#include "harness/entry.hpp"
#include "harness/footprint.hpp"

namespace bench {

/// Peers run with denormals flushed to zero, as a careful user would set it. Ours runs in the default mode.
inline void flush_denormals([[maybe_unused]] bool flush) {
#if defined(__SSE2__)
  constexpr unsigned flags = 0x8040;
  _mm_setcsr(flush ? _mm_getcsr() | flags : _mm_getcsr() & ~flags);
#endif
}

inline void time_entry(benchmark::State& state, const Entry& entry) {
  flush_denormals(!entry.contender.starts_with(ours));
  const Runner run = entry.start();
  run(1);
  while (state.KeepRunningBatch(state.max_iterations)) {
    benchmark::DoNotOptimize(run(static_cast<std::size_t>(state.max_iterations)));
  }
  flush_denormals(false);
}

/// Keeps each benchmark's times, and prints nothing.
struct Collector : benchmark::BenchmarkReporter {
  std::map<std::string, std::vector<double>> nanoseconds;

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type == Run::RT_Iteration)
        nanoseconds[run.run_name.function_name].push_back(run.GetAdjustedRealTime());
    }
  }
};

/// The results of the entries that the flags select, in the order of entry.
inline std::vector<Result> measure_entries() {
  const auto name_of = [](const Entry& entry) { return entry.workload + "/" + entry.contender; };
  for (const Entry& entry : entries())
    benchmark::RegisterBenchmark(name_of(entry).c_str(), time_entry, entry)->UseRealTime();
  Collector collector;
  benchmark::RunSpecifiedBenchmarks(&collector);

  std::vector<Result> results;
  for (const Entry& entry : entries()) {
    std::vector<double>& times = collector.nanoseconds[name_of(entry)];
    if (times.empty()) continue;
    std::ranges::sort(times);
    Result& result = results.emplace_back(Result{entry.workload, entry.contender, times[times.size() / 2]});
    result.result = entry.start()(workloads()[entry.workload].checked_iterations);
    measure_footprint(entry, result);
    std::ifstream(entry.unit) >> result.compile_seconds >> result.code_bytes;
    result.shares_unit = std::ranges::count(entries(), entry.unit, &Entry::unit) > 1;
  }
  return results;
}

}  // namespace bench
