// expect: depends on the size of its batch
#include <constgrad/constgrad.hpp>
#include <constgrad/train/team_step.hpp>

namespace row_count {

namespace cg = constgrad;

struct Team : cg::Alone {
  static constexpr bool has_ranks = true;
};

auto run(Team& team, const cg::Tensor<float, 8, 3>& x) {
  cg::MLP<3, 2> net;
  cg::SGD optimizer{net};
#ifdef MISTAKE
  constexpr auto loss = [](const auto& model, auto a) { return cg::sum(model(a)) / (a.size() * a.size()); };
#else
  constexpr auto loss = [](const auto& model, auto a) { return cg::sum(model(a)) / a.size() / a.size(); };
#endif
  return cg::train_step(team, loss, net, optimizer, x);
}

}  // namespace row_count
