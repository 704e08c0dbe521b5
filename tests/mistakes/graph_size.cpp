// expect: too many steps
// expect: limit<2048>
// expect: given<3000>
#include <constgrad/constgrad.hpp>

namespace graph_size {

namespace cg = constgrad;

auto run() {
  constexpr auto f = [](cg::Value<double> y) {
#ifdef MISTAKE
    for (int i = 0; i < 3000; ++i) y = 3 * y * (1 - y);
#else
    for (int i = 0; i < 30; ++i) y = 3 * y * (1 - y);
#endif
    return y;
  };
  return cg::value_and_grad(f, 0.3);
}

}  // namespace graph_size
