// expect: out of bounds
// expect: limit<4>
// expect: given<4>
#include <constgrad/constgrad.hpp>

namespace index_bounds {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  constexpr auto f = [](auto x) { return x[0] + x[4]; };
#else
  constexpr auto f = [](auto x) { return x[0] + x[3]; };
#endif
  return cg::evaluate(f, cg::Tensor<float, 4>{});
}

}  // namespace index_bounds
