// expect: workspace is too small
// expect: expected<
// expect: given<
#include <constgrad/constgrad.hpp>

namespace small_workspace {

namespace cg = constgrad;

using Net = cg::MLP<3, 4, 1>;

auto run() {
#ifdef MISTAKE
  cg::InferenceWorkspace<Net, cg::Shape<1, 3>> workspace;
#else
  cg::InferenceWorkspace<Net, cg::Shape<8, 3>> workspace;
#endif
  return Net{}(workspace, cg::Tensor<float, 8, 3>{});
}

}  // namespace small_workspace
