// expect: unlisted member
// expect: in_module<unlisted_member::Gain>
#include <constgrad/constgrad.hpp>

namespace unlisted_member {

namespace cg = constgrad;

// The member fits in the padding after the layer, so the size does not give it away.
struct Gain : cg::Module<Gain> {
  BOOST_HANA_DEFINE_STRUCT(Gain, (cg::Linear<16, 16>, layer), (cg::Parameter<float>, offset));
#ifdef MISTAKE
  float gain = 2;
#else
  static constexpr float gain = 2;
#endif
  constexpr auto forward(auto x) const { return (layer(x) * gain) + offset; }
};

float run() {
  Gain net;
  cg::SGD optimizer{net};
  return cg::train_step([](const auto& model, auto x) { return cg::sum(model(x)); }, net, optimizer,
                        cg::Tensor<float, 16>{});
}

}  // namespace unlisted_member
