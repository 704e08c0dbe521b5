// expect: dot takes two vectors
// expect: left<3>
// expect: right<4>
#include <constgrad/constgrad.hpp>

namespace dot_lengths {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  constexpr auto f = [](auto x, auto y) { return cg::dot(x, y); };
#else
  constexpr auto f = [](auto x, auto y) { return cg::dot(x, cg::slice<0, 0, 3>(y)); };
#endif
  return cg::evaluate(f, cg::Tensor<float, 3>{}, cg::Tensor<float, 4>{});
}

}  // namespace dot_lengths
