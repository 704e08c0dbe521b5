// expect: cannot take these arguments
#include <constgrad/constgrad.hpp>

namespace argument_count {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  return cg::value_and_grad([](auto x, auto y) { return x * y; }, 3.0);
#else
  return cg::value_and_grad([](auto x, auto y) { return x * y; }, 3.0, 4.0);
#endif
}

}  // namespace argument_count
