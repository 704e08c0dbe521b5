// How a contender enters the comparison.
#pragma once

#include <cstddef>
#include <filesystem>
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
  std::size_t checked_iterations;   // Of ours: after this many, each peer must have the same result.
  std::string python_problem = {};  // What the Python peers call this kind of workload, if they run it.
  std::function<void(const std::filesystem::path&)> save = {};  // Writes its weights and data for them.
};

inline constexpr const char* ours = "constgrad";

inline std::vector<Entry>& entries() {
  static std::vector<Entry> all;
  return all;
}

/// Enters a contender: an object on the heap whose `double iterate(std::size_t i)` does one iteration.
template <class Contender>
bool enter(const std::string& workload, const std::string& name, std::size_t checked_iterations = 100) {
  entries().push_back({workload, name,
                       [] {
                         return [state = std::make_shared<Contender>(),
                                 done = std::size_t{0}](std::size_t iterations) mutable {
                           double result = 0;
                           for (const std::size_t end = done + iterations; done < end; ++done)
                             result = state->iterate(done);
                           return result;
                         };
                       },
                       checked_iterations});
  if constexpr (requires { Contender::python_problem; }) {
    entries().back().python_problem = Contender::python_problem;
    entries().back().save = [](const std::filesystem::path& path) { std::make_unique<Contender>()->save(path); };
  }
  return true;
}

}  // namespace bench
