// expect: wrong input width
// expect: layer<0>
// expect: expected<3>
// expect: given<5>
#include <constgrad/constgrad.hpp>

namespace input_width_in_training {

namespace cg = constgrad;

float run() {
  cg::MLP<3, 4, 4, 1> net;
  cg::SGD optimizer{net, {.learning_rate = 0.1F}};
  constexpr auto loss = [](const auto& model, auto x, auto y) { return cg::mse(model(x), y); };
#ifdef MISTAKE
  const cg::Tensor<float, 4, 5> xs;
#else
  const cg::Tensor<float, 4, 3> xs;
#endif
  return cg::train_step(loss, net, optimizer, xs, cg::Tensor<float, 4, 1>{});
}

}  // namespace input_width_in_training
