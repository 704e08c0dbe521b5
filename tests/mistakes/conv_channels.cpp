// expect: wrong shape for a sequence layer
// expect: expected<3>
// expect: given<8, 3>
#include <constgrad/constgrad.hpp>

namespace conv_channels {

namespace cg = constgrad;

#ifdef MISTAKE
auto run() { return cg::Conv1d<3, 4, 2>{}(cg::Tensor<float, 8, 3>{}); }
#else
auto run() { return cg::Conv1d<3, 4, 2>{}(cg::Tensor<float, 3, 8>{}); }
#endif

}  // namespace conv_channels
