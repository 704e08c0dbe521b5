// expect: belongs to another model
#include <constgrad/constgrad.hpp>

namespace other_gradient {

namespace cg = constgrad;

bool run() {
  cg::MLP<3, 4, 1> net;
  cg::SGD optimizer{net};
#ifdef MISTAKE
  return optimizer.step(net, cg::MLP<3, 5, 1>{});
#else
  return optimizer.step(net, cg::MLP<3, 4, 1>{});
#endif
}

}  // namespace other_gradient
