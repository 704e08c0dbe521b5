// expect: float is mixed with double
#include <constgrad/constgrad.hpp>

namespace mixed_precision {

namespace cg = constgrad;

float run() {
  cg::MLP<3, 4, 1> net;
  cg::Adam optimizer{net};
  constexpr auto loss = [](const auto& model, auto x, auto y) { return cg::mse(model(x), y); };
#ifdef MISTAKE
  return cg::train_step(loss, net, optimizer, cg::Tensor<double, 8, 3>{}, cg::Tensor<float, 8, 1>{});
#else
  return cg::train_step(loss, net, optimizer, cg::Tensor<float, 8, 3>{}, cg::Tensor<float, 8, 1>{});
#endif
}

}  // namespace mixed_precision
