// expect: this layer has dropout
// expect: layer<0>
#include <constgrad/constgrad.hpp>

namespace unreached_dropout {

namespace cg = constgrad;

struct Block : cg::Module<Block> {
  BOOST_HANA_DEFINE_STRUCT(Block, (cg::Sequential<cg::Linear<3, 3>, cg::Dropout<50>>, inner));
#ifdef MISTAKE
  constexpr auto forward(auto x) const { return x + inner(x); }
#else
  constexpr auto forward(auto x, auto... key) const { return x + inner(x, key...); }
#endif
};

auto run(const cg::Sequential<Block>& net, cg::DropoutKey key) { return net(cg::Tensor<float, 3>{}, key); }

}  // namespace unreached_dropout
