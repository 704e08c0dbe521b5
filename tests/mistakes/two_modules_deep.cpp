// expect: wrong input width
// expect: expected<8>
// expect: given<16>
#include <constgrad/constgrad.hpp>

namespace two_modules_deep {

namespace cg = constgrad;

struct Block : cg::Module<Block> {
#ifdef MISTAKE
  BOOST_HANA_DEFINE_STRUCT(Block, (cg::Linear<4, 16>, up), (cg::Linear<8, 4>, down));
#else
  BOOST_HANA_DEFINE_STRUCT(Block, (cg::Linear<4, 16>, up), (cg::Linear<16, 4>, down));
#endif
  constexpr auto forward(auto x) const { return x + down(cg::relu(up(x))); }
};

struct Net : cg::Module<Net> {
  BOOST_HANA_DEFINE_STRUCT(Net, (Block, block), (cg::Linear<4, 2>, head));
  constexpr auto forward(auto x) const {
    cg::Value<float, 8, 4> hidden = block(x);
    hidden += block(hidden);
    return head(hidden);
  }
};

float run() {
  constexpr auto loss = [](const auto& net, auto x, auto y) { return cg::cross_entropy(net(x), y); };
  const auto [value, gradient] = cg::value_and_grad(loss, Net{}, cg::Tensor<float, 8, 4>{}, cg::Tensor<int, 8>{});
  return value + gradient.head.bias(0);
}

}  // namespace two_modules_deep
