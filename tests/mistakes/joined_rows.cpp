// expect: depend on other rows
#include <constgrad/constgrad.hpp>
#include <constgrad/train/predict.hpp>

namespace joined_rows {

namespace cg = constgrad;

auto run(const cg::GRU<3, 2>& net, const std::vector<float>& numbers) {
#ifdef MISTAKE
  return cg::predict(net, cg::rows<3>(numbers));  // The layer would take the rows for steps in time.
#else
  return cg::predict(net, cg::rows<5, 3>(numbers));
#endif
}

}  // namespace joined_rows
