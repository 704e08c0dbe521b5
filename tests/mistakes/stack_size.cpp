// expect: too many bytes of stack
// expect: limit<1572864>
// expect: Workspace<float,
#include <constgrad/constgrad.hpp>

namespace stack_size {

namespace cg = constgrad;

using Net = cg::MLP<1024, 1024, 1>;
using Input = cg::Tensor<float, 1024>;
constexpr auto loss = [](const auto& net, auto x) { return cg::sum(net(x)); };

float run(Net& net, cg::SGD<Net>& optimizer,
          [[maybe_unused]] cg::TrainingWorkspace<decltype(loss), Net, Input>& workspace) {
#ifdef MISTAKE
  return cg::train_step(loss, net, optimizer, Input{});
#else
  return cg::train_step(workspace, loss, net, optimizer, Input{});
#endif
}

}  // namespace stack_size
