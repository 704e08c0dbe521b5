// expect: unlisted member
#include <constgrad/constgrad.hpp>

namespace member_without_list {

namespace cg = constgrad;

struct Gain : cg::Module<Gain> {
#ifdef MISTAKE
  float gain = 2;
#else
  static constexpr float gain = 2;
#endif
  constexpr auto forward(auto x) const { return x * gain; }
};

auto run() { return Gain{}(cg::Tensor<float, 2>{}); }

}  // namespace member_without_list
