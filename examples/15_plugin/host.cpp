// Stands for the program that loads the plug-in.
#include <cstdio>
#include <numeric>
#include <vector>

#include "effect.hpp"

int main() {
  std::vector<float> samples(100);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = static_cast<float>(i) / 100;
  effect::process(samples.data(), samples.size());
  std::printf("%s: the samples sum to %.3f\n", effect::chosen_build(),
              std::accumulate(samples.begin(), samples.end(), 0.0));
}
