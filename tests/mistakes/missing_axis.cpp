// expect: no such axis
// expect: axis<2>
// expect: shape<4, 3>
#include <constgrad/constgrad.hpp>

namespace missing_axis {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  constexpr auto f = [](auto x) { return cg::softmax<2>(x) + cg::sum<0>(x); };
#else
  constexpr auto f = [](auto x) { return cg::softmax<0>(x) + cg::sum<0>(x); };
#endif
  return cg::evaluate(f, cg::Tensor<float, 4, 3>{});
}

}  // namespace missing_axis
