// expect: runs without it
#include <constgrad/constgrad.hpp>

namespace loss_forgets_key {

namespace cg = constgrad;

constexpr auto loss = [](const auto& net, auto x, [[maybe_unused]] auto key) {
#ifdef MISTAKE
  return cg::sum(net(x));
#else
  return cg::sum(net(x, key));
#endif
};

auto run(const cg::Sequential<cg::Linear<3, 3>, cg::Dropout<50>>& net, cg::DropoutKey key) {
  return cg::value_and_grad(loss, net, cg::Tensor<float, 3>{}, key);
}

}  // namespace loss_forgets_key
