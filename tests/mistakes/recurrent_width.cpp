// expect: wrong input width
// expect: expected<3>
// expect: given<2>
#include <constgrad/constgrad.hpp>

namespace recurrent_width {

namespace cg = constgrad;

#ifdef MISTAKE
auto run() { return cg::LSTM<3, 4>{}(cg::Tensor<float, 1, 5, 2>{}); }
#else
auto run() { return cg::LSTM<3, 4>{}(cg::Tensor<float, 1, 5, 3>{}); }
#endif

}  // namespace recurrent_width
