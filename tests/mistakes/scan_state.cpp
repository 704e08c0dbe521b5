// expect: state has the wrong shape
// expect: expected<3>
// expect: given<>
#include <constgrad/constgrad.hpp>

namespace scan_state {

namespace cg = constgrad;

auto run() {
#ifdef MISTAKE
  return cg::scan<4>([](auto state) { return cg::sum(state); }, cg::Tensor<float, 3>{});
#else
  return cg::scan<4>([](auto state) { return cg::tanh(state); }, cg::Tensor<float, 3>{});
#endif
}

}  // namespace scan_state
