// expect: wrong input width
// expect: expected<8>
// expect: given<6>
#include <constgrad/constgrad.hpp>

namespace transformer_width {

namespace cg = constgrad;

#ifdef MISTAKE
auto run() { return cg::TransformerEncoder<cg::TransformerEncoderLayer<8, 2, 16>, 2>{}(cg::Tensor<float, 3, 6>{}); }
#else
auto run() { return cg::TransformerEncoder<cg::TransformerEncoderLayer<8, 2, 16>, 2>{}(cg::Tensor<float, 3, 8>{}); }
#endif

}  // namespace transformer_width
