// expect: unknown optional argument
#include <constgrad/constgrad.hpp>

namespace bare_mask {

namespace cg = constgrad;

auto run() {
  const cg::Tensor<float, 3, 4> x;
#ifdef MISTAKE
  return cg::attention(x, x, x, cg::Tensor<bool, 3>{});
#else
  return cg::attention(x, x, x, cg::padding(cg::Tensor<bool, 3>{}));
#endif
}

}  // namespace bare_mask
