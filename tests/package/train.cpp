// Learns exclusive or, and saves it.
#include <constgrad/constgrad.hpp>
#include <constgrad/io/safetensors.hpp>
#include <constgrad/parallel/threads.hpp>

namespace cg = constgrad;

int main() {
  cg::MLP<2, 8, 1>::with<cg::Tanh> net;
  cg::initialize(net, 1);
  const cg::Tensor<float, 4, 2> x{{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  const cg::Tensor<float, 4, 1> y{{{0}, {1}, {1}, {0}}};
  cg::Adam optimizer{net, {.learning_rate = 0.05F}};
  cg::Threads threads;
  for (int i = 0; i < 300; ++i)
    cg::train_step(
        threads, [](const auto& model, auto a, auto b) { return cg::mse(model(a), b); }, net, optimizer, x, y);
  cg::save(net, "xor.safetensors");
  return cg::mse(net(x), y) < 1e-4F ? 0 : 1;
}
