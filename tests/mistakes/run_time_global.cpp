// expect: reads a run-time variable
#include <constgrad/constgrad.hpp>

namespace run_time_global {

namespace cg = constgrad;

#ifdef MISTAKE
inline float gain = 2;
#else
inline constexpr float gain = 2;
#endif

auto run() {
  return cg::evaluate([](auto x) { return x * gain; }, 1.0F);
}

}  // namespace run_time_global
