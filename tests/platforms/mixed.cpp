// Built once for each of two instruction sets, with SIDE as 0 and 1, and linked into one program. Both train the same
// object, which they could not if they disagreed about its layout.
#include <constgrad/constgrad.hpp>

namespace cg = constgrad;

/// A type of our own has one name on both sides, so it can cross.
struct State {
  using Net = cg::MLP<5, 33, 64, 3>::with<cg::Tanh>;
  char before = 0;
  Net net;
  cg::Adam<Net> optimizer{{.learning_rate = 0.01F}};
};

template <int Side>
float train(State& state);
template <>
float train<0>(State& state);
template <>
float train<1>(State& state);

template <>
float train<SIDE>(State& state) {
  const cg::Tensor<float, 2, 5> x{{1, 2, 3, 4, 5}, {-1, 0, 1, 0, 2}};
  return cg::train_step([](const auto& net, auto a, auto b) { return cg::cross_entropy(net(a), b); }, state.net,
                        state.optimizer, x, cg::Tensor<int, 2>{2, 0});
}

#if SIDE == 0
int main() {
  State shared;
  cg::initialize(shared.net, 1);
  State alone = shared;
  for (int step = 0; step < 6; ++step) {
    const float loss = step % 2 == 0 ? train<0>(shared) : train<1>(shared);
    if (!(cg::abs(loss - train<0>(alone)) < 1e-5F)) return 1;
  }
}
#endif
