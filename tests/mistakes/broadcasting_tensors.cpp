// expect: do not broadcast
// expect: left<3>
// expect: right<4>
#include <constgrad/constgrad.hpp>

namespace broadcasting_tensors {

namespace cg = constgrad;

#ifdef MISTAKE
float run() { return cg::sum(cg::Tensor<float, 3>{} * cg::Tensor<float, 4>{}); }
#else
float run() { return cg::sum(cg::Tensor<float, 3>{} * cg::Tensor<float, 3>{}); }
#endif

}  // namespace broadcasting_tensors
