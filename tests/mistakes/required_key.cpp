// expect: forward cannot take these arguments
#include <constgrad/constgrad.hpp>

namespace required_key {

namespace cg = constgrad;

struct Block : cg::Module<Block> {
  BOOST_HANA_DEFINE_STRUCT(Block, (cg::Linear<3, 3>, inner));
#ifdef MISTAKE
  constexpr auto forward(auto x, auto key) const { return cg::Dropout<50>{}(inner(x), key); }
#else
  constexpr auto forward(auto x, auto... key) const { return cg::Dropout<50>{}(inner(x), key...); }
#endif
};

auto run(const Block& net) { return net(cg::Tensor<float, 3>{}); }

}  // namespace required_key
