// expect: updated twice
#include <constgrad/constgrad.hpp>

namespace repeated_update {

namespace cg = constgrad;

struct Net : cg::Module<Net> {
  BOOST_HANA_DEFINE_STRUCT(Net, (cg::Parameter<float>, gain), (cg::Buffer<float>, calls));

  [[nodiscard]] constexpr auto forward(const auto& x) const {
#ifdef MISTAKE
    calls.update(calls + 1);
#else
    calls.update([](auto so_far) { return so_far + 1; });
#endif
    return x * gain;
  }
};

float run() {
  Net net;
  cg::SGD optimizer{net};
  return cg::train_step([](const auto& model, auto x) { return model(model(x)); }, net, optimizer, 1.0F);
}

}  // namespace repeated_update
