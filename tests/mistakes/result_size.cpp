// expect: the result needs too many bytes
#include <constgrad/constgrad.hpp>

namespace result_size {

namespace cg = constgrad;

using X = cg::Tensor<float, 500000>;
constexpr auto f = [](auto x) { return x * 2; };

void run(cg::InferenceWorkspace<decltype(f), X>& workspace, X& x) {
#ifdef MISTAKE
  x = cg::evaluate(workspace, f, x);
#else
  cg::evaluate(workspace, x, f, x);
#endif
}

}  // namespace result_size
