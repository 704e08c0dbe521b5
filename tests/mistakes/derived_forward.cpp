// expect: would run its base's forward
// expect: Residual
#include <constgrad/constgrad.hpp>

namespace derived_forward {

namespace cg = constgrad;

#ifdef MISTAKE
struct Residual : cg::Linear<2, 2> {
  constexpr auto forward(auto x) const { return x + cg::linear(x, weight, bias); }
};
#else
struct Residual : cg::Module<Residual> {
  BOOST_HANA_DEFINE_STRUCT(Residual, (cg::Linear<2, 2>, inner));
  constexpr auto forward(auto x) const { return x + inner(x); }
};
#endif

void run(Residual& net) { cg::initialize(net, 1); }

}  // namespace derived_forward
