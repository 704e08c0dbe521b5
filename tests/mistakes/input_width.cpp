// expect: wrong input width
// expect: layer<0>
// expect: expected<3>
// expect: given<2>
#include <constgrad/constgrad.hpp>

namespace input_width {

namespace cg = constgrad;

float run() {
  const cg::MLP<3, 4, 4, 1> net{};
#ifdef MISTAKE
  const cg::Tensor<float, 1> y = net(cg::Tensor<float, 2>{});
#else
  const cg::Tensor<float, 1> y = net(cg::Tensor<float, 3>{});
#endif
  return y[0];
}

}  // namespace input_width
