// expect: state has the wrong shape
// expect: expected<1, 2, 4>
// expect: given<1, 4>
#include <constgrad/constgrad.hpp>

namespace recurrent_state {

namespace cg = constgrad;

float run() {
#ifdef MISTAKE
  const auto [y, state] = cg::GRU<3, 4>{}(cg::Tensor<float, 2, 5, 3>{}, cg::GRU<3, 4>::State<>{});
#else
  const auto [y, state] = cg::GRU<3, 4>{}(cg::Tensor<float, 2, 5, 3>{}, cg::GRU<3, 4>::State<2>{});
#endif
  return cg::sum(y) + cg::sum(state);
}

}  // namespace recurrent_state
