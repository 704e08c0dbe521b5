// expect: run-time member
// expect: in_module<run_time_member::Gain>
// expect: given_type<float>
#include <constgrad/constgrad.hpp>

namespace run_time_member {

namespace cg = constgrad;

struct Gain : cg::Module<Gain> {
#ifdef MISTAKE
  BOOST_HANA_DEFINE_STRUCT(Gain, (cg::Linear<2, 2>, layer), (float, gain));
#else
  BOOST_HANA_DEFINE_STRUCT(Gain, (cg::Linear<2, 2>, layer), (cg::Buffer<float>, gain));
#endif
  constexpr auto forward(auto x) const { return layer(x) * gain; }
};

auto run() {
  cg::Sequential<Gain, cg::ReLU> net;
  cg::initialize(net, 1);
  return net(cg::Tensor<float, 2>{});
}

}  // namespace run_time_member
