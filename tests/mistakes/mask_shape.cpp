// expect: mask does not fit
// expect: expected<2, 3>
// expect: given<3>
#include <constgrad/constgrad.hpp>

namespace mask_shape {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  return cg::MultiheadAttention<4, 2>{}(cg::Tensor<float, 2, 3, 4>{}, cg::padding(cg::Tensor<bool, 3>{}));
#else
  return cg::MultiheadAttention<4, 2>{}(cg::Tensor<float, 2, 3, 4>{}, cg::padding(cg::Tensor<bool, 2, 3>{}));
#endif
}

}  // namespace mask_shape
