// expect: slice out of bounds
// expect: axis<1>
// expect: limit<3>
// expect: range<1, 4>
#include <constgrad/constgrad.hpp>

namespace slice_bounds {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  constexpr auto f = [](auto x) { return cg::slice<1, 1, 4>(x); };
#else
  constexpr auto f = [](auto x) { return cg::slice<1, 1, 3>(x); };
#endif
  return cg::evaluate(f, cg::Tensor<float, 4, 3>{});
}

}  // namespace slice_bounds
