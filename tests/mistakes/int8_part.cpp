// expect: no int8 form
// expect: layer<0>
#include <constgrad/constgrad.hpp>
#include <constgrad/int8/quantize.hpp>

namespace int8_part {

namespace cg = constgrad;

auto run(std::span<const float> samples) {
#ifdef MISTAKE
  const cg::Sequential<cg::LayerNorm<3>, cg::Linear<3, 2>> net;
#else
  const cg::Sequential<cg::Standardize<3>, cg::Linear<3, 2>> net;
#endif
  return cg::quantize(net, samples);
}

}  // namespace int8_part
