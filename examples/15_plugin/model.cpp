// The model, behind a plain function. This file is compiled once for each instruction set, under another name each
// time.
#include <constgrad/constgrad.hpp>
#include <cstddef>

// Your own types go in an unnamed namespace, so that each build keeps its own code for them.
namespace {

namespace cg = constgrad;

using Shaper = cg::MLP<1, 24, 24, 1>::with<cg::Tanh>;

// A trained one would come from an exported header.
constexpr Shaper shaper = [] {
  Shaper net;
  cg::initialize(net, 1, cg::init::Xavier{});
  return net;
}();

template <std::size_t Block>
void process_blocks(float*& samples, std::size_t& count) {
  for (; count >= Block; count -= Block) {
    for (const float shaped : shaper(cg::view<Block, 1>(samples))) *samples++ = shaped;
  }
}

}  // namespace

void PROCESS(float* samples, std::size_t count) {  // NOLINT(readability-identifier-naming)
  process_blocks<32>(samples, count);
  process_blocks<1>(samples, count);
}
