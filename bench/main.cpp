// Times every entry with Google Benchmark, and prints each peer's time over ours.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

#include "harness.hpp"
#include "python_peers.hpp"

namespace {

/// Peers run with denormals flushed to zero, as a careful user would set it. Ours runs in the default mode.
void flush_denormals([[maybe_unused]] bool flush) {
#if defined(__SSE2__)
  constexpr unsigned flags = 0x8040;
  _mm_setcsr(flush ? _mm_getcsr() | flags : _mm_getcsr() & ~flags);
#endif
}

std::string name_of(const bench::Entry& entry) { return entry.workload + "/" + entry.contender; }

void time_entry(benchmark::State& state, const bench::Entry& entry) {
  flush_denormals(entry.contender != bench::ours);
  const bench::Runner run = entry.start();
  run(1);
  while (state.KeepRunningBatch(state.max_iterations)) {
    benchmark::DoNotOptimize(run(static_cast<std::size_t>(state.max_iterations)));
  }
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

  /// Zero if the entry was filtered out.
  double median(const bench::Entry& entry) {
    std::vector<double>& times = nanoseconds[name_of(entry)];
    std::sort(times.begin(), times.end());
    return times.empty() ? 0 : times[times.size() / 2];
  }
};

/// Prints the table, and returns whether every peer computed what we did.
bool report(Collector& times) {
  std::vector<const bench::Entry*> ours;
  for (const bench::Entry& entry : bench::entries()) {
    if (entry.contender == bench::ours && times.median(entry) != 0) ours.push_back(&entry);
  }
  std::vector<bench::Result> peers = bench::run_python_peers(ours);
  bool agree = true;
  std::printf("%-52s %-18s %14s %10s\n", "workload", "contender", "ns", "ratio");
  for (const bench::Entry* own : ours) {
    for (const bench::Entry& peer : bench::entries()) {
      if (peer.workload != own->workload || &peer == own || times.median(peer) == 0) continue;
      peers.push_back({peer.workload, peer.contender, times.median(peer), peer.start()(own->checked_iterations)});
    }
    std::printf("%-52s %-18s %14.1f\n", own->workload.c_str(), bench::ours, times.median(*own));
    const double expected = own->start()(own->checked_iterations);
    for (const bench::Result& peer : peers) {
      if (peer.workload != own->workload) continue;
      const bool same = std::abs(peer.result - expected) <= (1e-2 * std::abs(expected)) + 1e-5;
      std::printf("%-52s %-18s %14.1f %9.2fx", "", peer.contender.c_str(), peer.nanoseconds,
                  peer.nanoseconds / times.median(*own));
      if (!same) std::printf("  DIFFERS: %g against %g", peer.result, expected);
      std::printf("\n");
      agree = agree && same;
    }
  }
  return agree;
}

}  // namespace

int main(int argc, char** argv) {
  // Defaults first, so that the caller's flags override them.
  std::vector<std::string> words{argv[0], "--benchmark_repetitions=11", "--benchmark_min_time=0.05",
                                 "--benchmark_enable_random_interleaving=true"};
  words.insert(words.end(), argv + 1, argv + argc);
  std::vector<char*> arguments;
  arguments.reserve(words.size());
  for (std::string& word : words) arguments.push_back(word.data());
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (benchmark::ReportUnrecognizedArguments(count, arguments.data())) return 2;

  for (const bench::Entry& entry : bench::entries())
    benchmark::RegisterBenchmark(name_of(entry).c_str(), time_entry, entry);
  Collector times;
  benchmark::RunSpecifiedBenchmarks(&times);
  flush_denormals(false);
  return report(times) ? 0 : 1;
}
