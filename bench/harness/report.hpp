// The table of results.
#pragma once

#include <array>
#include <cmath>
#include <cstdio>
#include <string>
#include <vector>

#include "harness/entry.hpp"

namespace bench {

/// Three digits, and the unit that suits them; each unit is a thousand of the one before.
inline std::string with_unit(double number, const std::vector<const char*>& units) {
  if (number < 0) return "";
  std::size_t unit = 0;
  for (; number >= 999.5 && unit + 1 < units.size(); ++unit) number /= 1000;
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.3g%s", number, units[unit]);
  return text.data();
}

/// Prints each peer beside ours, and returns whether all computed what we did. `peak` is multiply-adds a nanosecond.
inline bool report(const std::vector<Result>& results, double peak) {
  constexpr const char* row = "%-56s %-26s %9s %9s %7s %8s %8s %8s %5s%s\n";
  std::printf(row, "workload", "contender", "time", "ratio", "allocs", "memory", "compile", "code", "peak", "");
  bool agree = true;
  for (const Result& own : results) {
    if (own.contender != ours) continue;
    const Workload& workload = workloads()[own.workload];
    const auto print = [&](const Result& one) {
      const bool same = std::abs(one.result - own.result) <= (1e-2 * std::abs(own.result)) + 1e-5;
      agree = agree && same;
      const char* const shared = one.shares_unit ? "*" : "";
      const long percent = std::lround(100 * workload.multiply_adds / one.nanoseconds / peak);
      std::printf(
          row, &one == &own ? own.workload.c_str() : "", one.contender.c_str(),
          with_unit(one.nanoseconds, {" ns", " us", " ms", " s"}).c_str(),
          with_unit(&one == &own    ? -1
                    : one.ratio > 0 ? one.ratio
                                    : one.nanoseconds / own.nanoseconds,
                    {"x", "kx", "Mx"})
              .c_str(),
          with_unit(one.allocations, {"", "k", "M"}).c_str(), with_unit(one.bytes, {" B", " kB", " MB", " GB"}).c_str(),
          (with_unit(one.compile_seconds, {" s"}) + shared).c_str(),
          (with_unit(one.code_bytes, {" B", " kB", " MB"}) + shared).c_str(),
          workload.multiply_adds > 0 ? (std::to_string(percent) + "%").c_str() : "",
          same ? "" : ("  DIFFERS: " + std::to_string(one.result) + " against " + std::to_string(own.result)).c_str());
    };
    print(own);
    for (const Result& peer : results) {
      if (peer.workload == own.workload && &peer != &own) print(peer);
    }
  }
  std::printf("* of a file with other rows in it. One core's measured peak is %.0f GFLOP/s.\n", 2 * peak);
  return agree;
}

}  // namespace bench
