// expect: needs floating-point
#include <constgrad/constgrad.hpp>

namespace integer_argument {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  return cg::value_and_grad([](auto x) { return x * x; }, 3);
#else
  return cg::value_and_grad([](auto x) { return x * x; }, 3.0);
#endif
}

}  // namespace integer_argument
