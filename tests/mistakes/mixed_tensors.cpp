// expect: float is mixed with double
#include <constgrad/constgrad.hpp>

namespace mixed_tensors {

namespace cg = constgrad;

#ifdef MISTAKE
auto run() { return cg::Tensor<float, 3>{} + cg::Tensor<double, 3>{}; }
#else
auto run() { return cg::Tensor<float, 3>{} + cg::Tensor<float, 3>{}; }
#endif

}  // namespace mixed_tensors
