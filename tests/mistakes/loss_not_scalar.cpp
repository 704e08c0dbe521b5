// expect: not a scalar
// expect: given<8, 1>
#include <constgrad/constgrad.hpp>

namespace loss_not_scalar {

namespace cg = constgrad;

float run() {
  cg::MLP<3, 4, 1> net;
  cg::Adam optimizer{net};
#ifdef MISTAKE
  constexpr auto loss = [](const auto& model, auto x, auto y) { return cg::square(model(x) - y); };
#else
  constexpr auto loss = [](const auto& model, auto x, auto y) { return cg::sum(model(x) - y); };
#endif
  return cg::train_step(loss, net, optimizer, cg::Tensor<float, 8, 3>{}, cg::Tensor<float, 8, 1>{});
}

}  // namespace loss_not_scalar
