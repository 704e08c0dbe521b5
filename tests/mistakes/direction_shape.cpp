// expect: vector has the wrong shape
// expect: expected<3>
// expect: given<2>
#include <constgrad/constgrad.hpp>

namespace direction_shape {

namespace cg = constgrad;

float run() {
#ifdef MISTAKE
  const auto [y, tangent] =
      cg::jvp([](auto x) { return cg::sum(x * x); }, cg::Tensor<float, 3>{}, cg::Tensor<float, 2>{});
#else
  const auto [y, tangent] =
      cg::jvp([](auto x) { return cg::sum(x * x); }, cg::Tensor<float, 3>{}, cg::Tensor<float, 3>{});
#endif
  return y + tangent;
}

}  // namespace direction_shape
