// expect: tensor literal
// expect: expected<3>
// expect: given<2>
#include <constgrad/constgrad.hpp>

namespace missing_row {

namespace cg = constgrad;

#ifdef MISTAKE
inline const cg::Tensor<float, 3, 1> ys{{{1}, {-1}}};
#else
inline const cg::Tensor<float, 3, 1> ys{{{1}, {-1}, {1}}};
#endif

}  // namespace missing_row
