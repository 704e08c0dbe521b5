// expect: could copy or rebind
#include <constgrad/constgrad.hpp>

namespace view_assignment {

namespace cg = constgrad;

void run(cg::TensorView<float, 2> to, cg::TensorView<float, 2> from) {
#ifdef MISTAKE
  to = from;
#else
  to.assign(from);
#endif
}

}  // namespace view_assignment
