// expect: a size is zero
// expect: Layer<3, 0
#include <constgrad/constgrad.hpp>

namespace zero_width {

namespace cg = constgrad;

#ifdef MISTAKE
auto run() { return cg::MLP<3, 0, 1>{}(cg::Tensor<float, 3>{}); }
#else
auto run() { return cg::MLP<3, 1, 1>{}(cg::Tensor<float, 3>{}); }
#endif

}  // namespace zero_width
