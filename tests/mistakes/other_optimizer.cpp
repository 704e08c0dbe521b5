// expect: belongs to another model
#include <constgrad/constgrad.hpp>

namespace other_optimizer {

namespace cg = constgrad;

float run() {
  cg::MLP<3, 4, 1> net;
#ifdef MISTAKE
  cg::SGD<cg::MLP<3, 5, 1>> optimizer;
#else
  cg::SGD<cg::MLP<3, 4, 1>> optimizer;
#endif
  return cg::train_step([](const auto& model, auto x) { return cg::sum(model(x)); }, net, optimizer,
                        cg::Tensor<float, 3>{});
}

}  // namespace other_optimizer
