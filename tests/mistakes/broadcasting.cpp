// expect: do not broadcast
// expect: left<4, 3>
// expect: right<4>
#include <constgrad/constgrad.hpp>

namespace broadcasting {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  constexpr auto f = [](auto x, auto y) { return cg::tanh(x + y) * x; };
#else
  constexpr auto f = [](auto x, auto y) { return cg::tanh(x + cg::reshape<4, 1>(y)) * x; };
#endif
  return cg::evaluate(f, cg::Tensor<float, 4, 3>{}, cg::Tensor<float, 4>{});
}

}  // namespace broadcasting
