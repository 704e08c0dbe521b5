// expect: runs without it
#include <constgrad/constgrad.hpp>

namespace forgotten_key {

namespace cg = constgrad;

struct Block : cg::Module<Block> {
  BOOST_HANA_DEFINE_STRUCT(Block, (cg::Dropout<50>, drop));
#ifdef MISTAKE
  constexpr auto forward(auto x, auto... /*key*/) const { return drop(x); }
#else
  constexpr auto forward(auto x, auto... key) const { return drop(x, key...); }
#endif
};

auto run(const Block& net, cg::DropoutKey key) { return net(cg::Tensor<float, 3>{}, key); }

}  // namespace forgotten_key
