// Picks a build of the model when the plug-in is loaded. This file is compiled for the oldest processor.
#include "effect.hpp"

void process_sse2(float* samples, std::size_t count);
void process_avx2(float* samples, std::size_t count);
void process_avx512(float* samples, std::size_t count);

namespace {

struct Build {
  const char* name;
  void (*process)(float*, std::size_t);
};

Build choose() {
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 =
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  if (avx2 && avx512) return {"AVX-512", process_avx512};
  return avx2 ? Build{"AVX2", process_avx2} : Build{"SSE2", process_sse2};
}

const Build build = choose();

}  // namespace

void effect::process(float* samples, std::size_t count) { build.process(samples, count); }

const char* effect::chosen_build() { return build.name; }
