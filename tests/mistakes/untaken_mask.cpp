// expect: would drop this argument
// expect: layer<0>
#include <constgrad/constgrad.hpp>

namespace untaken_mask {

namespace cg = constgrad;

struct Block : cg::Module<Block> {
  BOOST_HANA_DEFINE_STRUCT(Block, (cg::MultiheadAttention<4, 1>, attend));
#ifdef MISTAKE
  constexpr auto forward(auto x) const { return x + attend(x); }
#else
  constexpr auto forward(auto x, auto... masks) const { return x + attend(x, masks...); }
#endif
};

auto run(const cg::Sequential<Block>& net) { return net(cg::Tensor<float, 2, 4>{}, cg::causal); }

}  // namespace untaken_mask
