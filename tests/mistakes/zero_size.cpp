// expect: a size is zero
// expect: 4, 0>
#include <constgrad/constgrad.hpp>

namespace zero_size {

namespace cg = constgrad;

#ifdef MISTAKE
auto run() { return cg::Tensor<float, 4, 0>{}; }
#else
auto run() { return cg::Tensor<float, 4, 1>{}; }
#endif

}  // namespace zero_size
