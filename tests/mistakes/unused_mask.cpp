// expect: none of its attention uses
#include <constgrad/constgrad.hpp>

namespace unused_mask {

namespace cg = constgrad;

auto run(const cg::MultiheadAttention<4, 1>& layer, cg::Tensor<float, 2, 4> x, cg::Tensor<bool, 2> mask) {
#ifdef MISTAKE
  return layer(x, cg::memory_padding(mask));
#else
  return layer(x, cg::padding(mask));
#endif
}

}  // namespace unused_mask
