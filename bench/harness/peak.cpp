// The fastest that one core multiplies and adds.
#include "constgrad/kernels/loops.hpp"
#include "constgrad/simd/pack.hpp"
#include "harness/entry.hpp"

namespace {

using Pack = constgrad::simd::Pack<float, constgrad::simd::native_width<float>>;

/// Independent chains in registers.
struct Peak {
  static constexpr std::size_t chains = 12;
  static constexpr std::size_t turns = 10000;
  static constexpr double multiply_adds = chains * turns * Pack::width;

  float last = 0;

  double iterate(std::size_t i) {
    const Pack factor = hidden(Pack(0.5));
    Pack sums[chains];
    CONSTGRAD_UNROLL
    for (Pack& sum : sums) sum = hidden(Pack(i++) + last);
    for (std::size_t turn = 0; turn < turns; ++turn) {
      CONSTGRAD_UNROLL
      for (Pack& sum : sums) sum = fma(sum, factor, factor);
    }
    Pack total = 0;
    CONSTGRAD_UNROLL
    for (const Pack sum : sums) total = total + sum;
    return static_cast<double>(last = total.first());
  }
};

const bool entered = bench::enter<Peak>("peak", "peak");

}  // namespace
