// expect: tensor literal
// expect: expected<3>
// expect: given<2>
#include <constgrad/constgrad.hpp>

namespace short_row {

namespace cg = constgrad;

#ifdef MISTAKE
inline const cg::Tensor<float, 3, 3> xs{{{2, 3, -1}, {3, -1}, {0.5, 1, 1}}};
#else
inline const cg::Tensor<float, 3, 3> xs{{{2, 3, -1}, {3, -1, 0.5}, {0.5, 1, 1}}};
#endif

}  // namespace short_row
