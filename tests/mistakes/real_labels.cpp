// expect: wrong labels
// expect: float
#include <constgrad/constgrad.hpp>

namespace real_labels {

namespace cg = constgrad;

float run() {
  cg::MLP<3, 4, 1> net;
  cg::Adam optimizer{net};
  constexpr auto loss = [](const auto& model, auto x, auto y) { return cg::cross_entropy(model(x), y); };
#ifdef MISTAKE
  return cg::train_step(loss, net, optimizer, cg::Tensor<float, 8, 3>{}, cg::Tensor<float, 8>{});
#else
  return cg::train_step(loss, net, optimizer, cg::Tensor<float, 8, 3>{}, cg::Tensor<int, 8>{});
#endif
}

}  // namespace real_labels
