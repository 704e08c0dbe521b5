// expect: number of indices
// expect: expected<2>
// expect: given<1>
#include <constgrad/constgrad.hpp>

namespace index_count {

namespace cg = constgrad;

#ifdef MISTAKE
float run(const cg::Tensor<float, 2, 2>& x) { return x(1); }
#else
float run(const cg::Tensor<float, 2, 2>& x) { return x(1, 1); }
#endif

}  // namespace index_count
