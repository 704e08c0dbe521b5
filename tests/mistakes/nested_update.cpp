// expect: inside a scan or a nested derivative
#include <constgrad/constgrad.hpp>

namespace nested_update {

namespace cg = constgrad;

struct Net : cg::Module<Net> {
  BOOST_HANA_DEFINE_STRUCT(Net, (cg::Parameter<float>, gain), (cg::Buffer<float>, calls));

  [[nodiscard]] constexpr auto forward(const auto& x) const {
    calls.update(calls + 1);
    return x * gain;
  }
};

float run() {
  Net net;
  cg::SGD optimizer{net};
#ifdef MISTAKE
  constexpr auto loss = [](const auto& model, auto x) { return cg::derivative(model, x); };
#else
  constexpr auto loss = [](const auto& model, auto x) { return model(x); };
#endif
  return cg::train_step(loss, net, optimizer, 1.0F);
}

}  // namespace nested_update
