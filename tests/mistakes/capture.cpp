// expect: without captures
#include <constgrad/constgrad.hpp>

namespace capture {

namespace cg = constgrad;

float run(float scale) {
#ifdef MISTAKE
  const auto [value, slope] = cg::value_and_grad([scale](auto x) { return x * scale; }, 1.0F);
#else
  const auto [value, slope] = cg::value_and_grad([](auto x, auto k) { return x * k; }, 1.0F, scale);
#endif
  return value + slope;
}

}  // namespace capture
