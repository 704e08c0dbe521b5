// expect: reshape changes
// expect: given<4, 3>
// expect: target<5, 2>
#include <constgrad/constgrad.hpp>

namespace reshape_size {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  constexpr auto f = [](auto x) { return cg::mean<0>(cg::reshape<5, 2>(x)); };
#else
  constexpr auto f = [](auto x) { return cg::mean<0>(cg::reshape<6, 2>(x)); };
#endif
  return cg::evaluate(f, cg::Tensor<float, 4, 3>{});
}

}  // namespace reshape_size
