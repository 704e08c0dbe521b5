// What the tests of threads and of ranks both train.
#pragma once

#include <constgrad/constgrad.hpp>
#include <cstddef>
#include <cstdint>

namespace problems {

namespace cg = constgrad;

/// Large enough that a batch of `rows` is split: [..., 4 tokens, 8] -> [..., 4, 5].
using Net = cg::MLP<8, 96, 96, 5>::with<cg::Tanh>::as<double>;
inline constexpr std::size_t rows = 101;

inline constexpr auto by_tokens = [](const auto& net, auto x, auto y) { return cg::cross_entropy(net(x), y); };

/// Dropout, a maximum, a variance, and a weight that both the rows and what follows from their totals use.
inline constexpr auto with_barriers = [](const auto& net, auto x, auto y, auto key) {
  const auto scores = cg::dropout(net(x), 0.25, key);
  const auto gain = cg::exp(cg::sum(net.template layer<4>().bias));
  const auto spread = cg::mean(cg::square(scores - cg::mean<0>(scores)));
  return cg::sqrt((gain * cg::cross_entropy(scores, y)) + spread) + cg::sum(cg::max<0>(scores));
};

/// Later rows have more ignored tokens, and some have nothing else.
template <std::size_t Rows = rows>
struct Batch {
  cg::Tensor<double, Rows, 4, 8> x;
  cg::Tensor<int, Rows, 4> y;

  explicit Batch(std::uint64_t seed = 1) {
    cg::Random random{seed};
    for (double& number : x) number = (2 * random.uniform<double>()) - 1;
    for (std::size_t i = 0; i < y.size(); ++i)
      y[i] = random.below(y.size()) < i ? -100 : static_cast<int>(random.below(5));
  }
};

}  // namespace problems
