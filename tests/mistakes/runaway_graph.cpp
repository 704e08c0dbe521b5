// expect: far too many steps
// expect: limit<2048>
#include <constgrad/constgrad.hpp>

namespace runaway_graph {

namespace cg = constgrad;

auto run() {
  constexpr auto f = [](cg::Value<double> y) {
#ifdef MISTAKE
    for (int i = 0; i < 1000000; ++i) y = cg::tanh(y);
#else
    for (int i = 0; i < 3; ++i) y = cg::tanh(y);
#endif
    return y;
  };
  return cg::value_and_grad(f, 0.3);
}

}  // namespace runaway_graph
