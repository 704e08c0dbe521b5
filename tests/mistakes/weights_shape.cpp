// expect: the weights do not fit
// expect: expected<4, 2>
// expect: given<2>
#include <constgrad/constgrad.hpp>

namespace weights_shape {

namespace cg = constgrad;

#ifdef MISTAKE
auto run(const cg::Tensor<float, 4, 2>& losses) { return cg::weighted_mean(losses, cg::Tensor<float, 2>{}); }
#else
auto run(const cg::Tensor<float, 4, 2>& losses) { return cg::weighted_mean(losses, cg::Tensor<float, 4>{}); }
#endif

}  // namespace weights_shape
