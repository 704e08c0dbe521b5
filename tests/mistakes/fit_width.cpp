// expect: wrong input width
// expect: expected<3>
// expect: given<4>
#include <constgrad/constgrad.hpp>
#include <constgrad/train/fit.hpp>

namespace fit_width {

namespace cg = constgrad;

auto run(const std::vector<float>& x, const std::vector<float>& y) {
  cg::MLP<3, 4, 1> net;
  cg::SGD optimizer{net};
#ifdef MISTAKE
  const cg::Dataset data{cg::rows<4>(x), cg::rows<1>(y)};
#else
  const cg::Dataset data{cg::rows<3>(x), cg::rows<1>(y)};
#endif
  return cg::fit<8>([](const auto& model, auto a, auto b) { return cg::mse(model(a), b); }, net, optimizer, data);
}

}  // namespace fit_width
