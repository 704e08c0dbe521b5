// A whole training step of a 6-12-2 network, alone in its file so that its code can be measured.
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;

using Net = cg::MLP<6, 12, 2>::with<cg::Tanh>;

extern "C" float tiny_step(Net& net, cg::Adam<Net>& optimizer, const cg::Tensor<float, 8, 6>& x,
                           const cg::Tensor<float, 8, 2>& y) {
  return cg::train_step([](const auto& model, auto a, auto b) { return cg::mse(model(a), b); }, net, optimizer, x, y);
}
