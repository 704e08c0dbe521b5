// expect: may mix the rows
// expect: Softmax
#include <constgrad/constgrad.hpp>
#include <constgrad/train/team_step.hpp>

namespace mixed_rows {

namespace cg = constgrad;

struct Team : cg::Alone {
  static constexpr bool has_threads = true;
};

auto run(Team& team, const cg::Tensor<float, 8, 3>& x) {
  cg::MLP<3, 2> net;
  cg::SGD optimizer{net};
#ifdef MISTAKE
  constexpr auto loss = [](const auto& model, auto a) { return cg::max(cg::softmax<0>(model(a))); };
#else
  constexpr auto loss = [](const auto& model, auto a) { return cg::max(cg::softmax<1>(model(a))); };
#endif
  return cg::train_step(team, loss, net, optimizer, x);
}

}  // namespace mixed_rows
