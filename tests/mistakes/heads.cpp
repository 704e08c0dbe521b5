// expect: heads do not divide
// expect: width<10>
// expect: heads<4>
#include <constgrad/constgrad.hpp>

namespace heads {

namespace cg = constgrad;

#ifdef MISTAKE
auto run() { return cg::TransformerEncoderLayer<10, 4, 16>{}(cg::Tensor<float, 2, 3, 10>{}); }
#else
auto run() { return cg::TransformerEncoderLayer<10, 5, 16>{}(cg::Tensor<float, 2, 3, 10>{}); }
#endif

}  // namespace heads
