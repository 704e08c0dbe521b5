// expect: not a scalar
// expect: given<3>
#include <constgrad/constgrad.hpp>

namespace hessian_of_vector {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  return cg::hessian([](auto x) { return cg::tanh(x * x); }, cg::Tensor<float, 3>{});
#else
  return cg::hessian([](auto x) { return cg::sum(x * x); }, cg::Tensor<float, 3>{});
#endif
}

}  // namespace hessian_of_vector
