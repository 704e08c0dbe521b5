// expect: not constexpr
#include <constgrad/constgrad.hpp>

namespace forward_not_constexpr {

namespace cg = constgrad;

struct Twice : cg::Module<Twice> {
#ifdef MISTAKE
  auto forward(auto x) const { return x + x; }
#else
  constexpr auto forward(auto x) const { return x + x; }
#endif
};

auto run() { return Twice{}(cg::Tensor<float, 2>{}); }

}  // namespace forward_not_constexpr
