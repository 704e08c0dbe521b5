// expect: cannot concatenate
// expect: left<4, 3>
// expect: right<2, 3>
#include <constgrad/constgrad.hpp>

namespace concat_shapes {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  constexpr auto f = [](auto x, auto y) { return cg::concat<1>(x, y); };
#else
  constexpr auto f = [](auto x, auto y) { return cg::concat<0>(x, y); };
#endif
  return cg::evaluate(f, cg::Tensor<float, 4, 3>{}, cg::Tensor<float, 2, 3>{});
}

}  // namespace concat_shapes
