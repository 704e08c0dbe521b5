// expect: a parallel step splits every tensor
// expect: given<8, 2>
#include <constgrad/constgrad.hpp>
#include <constgrad/train/team_step.hpp>

namespace split_rows {

namespace cg = constgrad;

auto run(cg::Alone& team, const cg::Tensor<float, 8, 3>& x) {
  cg::MLP<3, 2> net;
  cg::SGD optimizer{net};
#ifdef MISTAKE
  const cg::Tensor<float, 2> gains;
#else
  const cg::Buffer<float, 2> gains;
#endif
  return cg::train_step(
      team, [](const auto& model, auto a, const auto& b) { return cg::mean(model(a) * b); }, net, optimizer, x, gains);
}

}  // namespace split_rows
