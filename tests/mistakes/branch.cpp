// expect: cannot steer an if
// expect: cg::where
#include <constgrad/constgrad.hpp>

namespace branch {

namespace cg = constgrad;

auto run() {
  constexpr auto f = [](cg::Value<double> x) {
#ifdef MISTAKE
    if (x > 0) x = x * x;
#else
    x = cg::where(x > 0, x * x, x);
#endif
    return x;
  };
  return cg::value_and_grad(f, 3.0);
}

}  // namespace branch
