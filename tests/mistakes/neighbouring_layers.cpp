// expect: neighbouring layers disagree
// expect: layer<2>
// expect: expected<5>
// expect: given<4>
#include <constgrad/constgrad.hpp>

namespace neighbouring_layers {

namespace cg = constgrad;

#ifdef MISTAKE
using Net = cg::Sequential<cg::Linear<3, 4>, cg::ReLU, cg::Linear<5, 2>, cg::ReLU, cg::Linear<2, 1>>;
#else
using Net = cg::Sequential<cg::Linear<3, 4>, cg::ReLU, cg::Linear<4, 2>, cg::ReLU, cg::Linear<2, 1>>;
#endif

auto run() { return Net{}(cg::Tensor<float, 3>{}); }

}  // namespace neighbouring_layers
