// expect: this writes to a copy
#include <constgrad/constgrad.hpp>

namespace lost_write {

namespace cg = constgrad;

constexpr auto f = [](auto x) {
#ifdef MISTAKE
  const auto y = x;
#else
  auto y = x;
#endif
  y[0] = 1;
  return y;
};

auto run() { return cg::evaluate(f, cg::Tensor<float, 2>{}); }

}  // namespace lost_write
