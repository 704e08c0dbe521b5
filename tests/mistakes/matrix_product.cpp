// expect: cannot multiply
// expect: left<2, 3>
// expect: right<4, 5>
#include <constgrad/constgrad.hpp>

namespace matrix_product {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  constexpr auto f = [](auto x, auto y) { return cg::sum(cg::matmul(x, y)); };
#else
  constexpr auto f = [](auto x, auto y) { return cg::sum(cg::matmul(x, cg::slice<0, 0, 3>(y))); };
#endif
  return cg::evaluate(f, cg::Tensor<float, 2, 3>{}, cg::Tensor<float, 4, 5>{});
}

}  // namespace matrix_product
