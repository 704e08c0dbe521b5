// One const model, called from many threads at once. It is built with ThreadSanitizer.
#include <constgrad/constgrad.hpp>
#include <thread>
#include <vector>

namespace cg = constgrad;

using Net = cg::Sequential<cg::Embedding<9, 24>, cg::MultiheadAttention<24, 2>, cg::GRU<24, 8>, cg::MLP<8, 40, 3>>;

/// Inference, a gradient and a Jacobian.
float use(const Net& net, int token) {
  const cg::Tensor<int, 3> tokens{token, 1, 2};
  const auto [value, gradient] =
      cg::value_and_grad([](const auto& model, auto x) { return cg::sum(model(x)); }, net, tokens);
  return cg::max(net(tokens)) + value + cg::gradient_norm(gradient) +
         cg::sum(cg::jacobian(net.layer<3>(), cg::Tensor<float, 8>{}));
}

int main() {
  Net net;
  cg::initialize(net, 1);
  std::vector<float> results(8);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (std::size_t i = 0; i < results.size(); ++i) {
      threads.emplace_back([&, i] {
        for (int turn = 0; turn < 20; ++turn) results[i] = use(net, static_cast<int>(i));
      });
    }
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i] != use(net, static_cast<int>(i))) return 1;
  }
}
