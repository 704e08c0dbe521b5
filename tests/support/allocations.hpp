// Counts the program's calls of operator new.
#pragma once

#include <cstddef>

namespace testing {

std::size_t allocations_so_far();

template <class Action>
std::size_t allocations_in(Action action) {
  const std::size_t before = allocations_so_far();
  action();
  return allocations_so_far() - before;
}

}  // namespace testing
