// expect: unlisted member
#include <constgrad/constgrad.hpp>

namespace member_added_by_inheritance {

namespace cg = constgrad;

struct Net : cg::MLP<2, 2> {
#ifdef MISTAKE
  float gain = 2;
#else
  static constexpr float gain = 2;
#endif
};

auto run() {
  return cg::evaluate([](const auto& net, auto x) { return net(x) * net.gain; }, Net{}, cg::Tensor<float, 2>{});
}

}  // namespace member_added_by_inheritance
