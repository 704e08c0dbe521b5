// expect: returns no number
#include <constgrad/constgrad.hpp>

namespace no_result {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  return cg::evaluate([](auto x) { x *= x; }, 3.0);
#else
  return cg::evaluate([](auto x) { return x * x; }, 3.0);
#endif
}

}  // namespace no_result
