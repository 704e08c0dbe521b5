// expect: this writes to a copy
#include <constgrad/constgrad.hpp>

namespace write_to_result {

namespace cg = constgrad;

void run(cg::Tensor<float, 2, 2>& m) {
#ifdef MISTAKE
  cg::reshape<4>(m) = cg::Tensor<float, 4>{1, 2, 3, 4};
#else
  cg::view<4>(m) = cg::Tensor<float, 4>{1, 2, 3, 4};
#endif
}

}  // namespace write_to_result
