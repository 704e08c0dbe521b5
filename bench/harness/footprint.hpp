// The memory that a contender takes.
#pragma once

#include "harness/entry.hpp"

namespace bench {

/// Sets the allocations in an iteration, and the most bytes of heap and stack in use, with weights and data.
void measure_footprint(const Entry& entry, Result& result);

}  // namespace bench
