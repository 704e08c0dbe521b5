// expect: another shape
// expect: expected<3>
// expect: given<4, 3>
#include <constgrad/constgrad.hpp>

namespace assignment_shape {

namespace cg = constgrad;

auto run() {
  constexpr auto f = [](auto x) {
#ifdef MISTAKE
    const cg::Value<float, 3> y = x * x;
#else
    const cg::Value<float, 4, 3> y = x * x;
#endif
    return y + 1;
  };
  return cg::evaluate(f, cg::Tensor<float, 4, 3>{});
}

}  // namespace assignment_shape
