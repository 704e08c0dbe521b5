// How a contender enters the comparison, and what is measured of it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace bench {

/// Runs a number of iterations from where the last call stopped, and returns a number that depends on all of them.
using Runner = std::function<double(std::size_t iterations)>;

struct Entry {
  std::string workload;
  std::string contender;
  std::function<Runner()> start;
  std::string unit;  // A file with the compile time and code size of its object file.
};

struct Workload {
  std::size_t checked_iterations = 100;  // After this many, each peer must have our result. Zero checks nothing.
  double multiply_adds = 0;              // In the matrix products of an iteration.
  std::string kind = {};                 // What the Python peers call it, if they run it.
  std::function<void(const std::filesystem::path&)> save = {};  // Writes its weights and data for them.
};

/// A negative number is one that was not measured.
struct Result {
  std::string workload;
  std::string contender;
  double nanoseconds = -1;
  double result = 0;
  double allocations = -1;  // In an iteration.
  double bytes = -1;
  double compile_seconds = -1;
  double code_bytes = -1;
  bool shares_unit = false;  // Whether the last two cover other entries too.
  double ratio = -1;         // Its time over ours, if it was timed in turns with us.
};

inline constexpr const char* ours = "constgrad";

inline std::vector<Entry>& entries() {
  static std::vector<Entry> all;
  return all;
}

inline std::map<std::string, Workload>& workloads() {
  static std::map<std::string, Workload> all;
  return all;
}

/// Enters a contender: an object on the heap whose `double iterate(std::size_t i)` does one iteration. Its optional
/// members `checked_iterations`, `multiply_adds`, and `kind` with `save(path)`, describe the workload.
template <class Contender>
bool enter(const std::string& name, const std::string& contender) {
  const auto start = [] {
    return [state = std::make_shared<Contender>(), done = std::size_t{0}](std::size_t iterations) mutable {
      double result = 0;
      for (const std::size_t end = done + iterations; done < end; ++done) result = state->iterate(done);
      return result;
    };
  };
  entries().push_back({name, contender, start, BENCH_UNIT});
  Workload& workload = workloads()[name];
  if constexpr (requires { Contender::checked_iterations; })
    workload.checked_iterations = Contender::checked_iterations;
  if constexpr (requires { Contender::multiply_adds; }) workload.multiply_adds = Contender::multiply_adds;
  if constexpr (requires { Contender::kind; }) {
    workload.kind = Contender::kind;
    workload.save = [](const std::filesystem::path& path) { std::make_unique<Contender>()->save(path); };
  }
  return true;
}

}  // namespace bench
