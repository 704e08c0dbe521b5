// expect: a dropout key is used as a number
#include <constgrad/constgrad.hpp>
#include <constgrad/train/fit.hpp>

namespace missing_column {

namespace cg = constgrad;

auto run(const std::vector<float>& x) {
  cg::MLP<2, 2> net;
  cg::SGD optimizer{net};
#ifdef MISTAKE
  const cg::Dataset data{cg::rows<2>(x)};
#else
  const cg::Dataset data{cg::rows<2>(x), cg::rows<2>(x)};
#endif
  return cg::fit<8>([](const auto& model, auto a, auto weights) { return cg::mean(weights * model(a)); }, net,
                    optimizer, data);
}

}  // namespace missing_column
