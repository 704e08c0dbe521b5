// How a contender enters the comparison.
#pragma once

#include <cstddef>
#include <functional>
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
  std::size_t checked_iterations;  // Of ours: after this many, each peer must have the same result.
};

inline constexpr const char* ours = "constgrad";

inline std::vector<Entry>& entries() {
  static std::vector<Entry> all;
  return all;
}

/// Enters a contender: an object on the heap whose `double iterate(std::size_t i)` does one iteration.
template <class Contender>
bool enter(const std::string& workload, const std::string& name, std::size_t checked_iterations = 100) {
  entries().push_back({workload, name, [] {
    return [state = std::make_shared<Contender>(), done = std::size_t{0}](std::size_t iterations) mutable {
      double result = 0;
      for (const std::size_t end = done + iterations; done < end; ++done) result = state->iterate(done);
      return result;
    };
  }, checked_iterations});
  return true;
}

}  // namespace bench
