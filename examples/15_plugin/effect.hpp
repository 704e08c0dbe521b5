// The plug-in's whole interface. It names no type of constgrad, so files that include it compile at once.
#pragma once

#include <cstddef>

namespace effect {

/// Shapes `count` samples in place.
void process(float* samples, std::size_t count);

/// The build of the model that this processor runs.
const char* chosen_build();

}  // namespace effect
