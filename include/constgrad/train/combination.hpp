// How a loss combines its rows, which a step must know before it can split a batch.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <stdexcept>

#include "constgrad/autograd/weighed.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A loss is the mean or the sum of its rows' losses. No type says which, so it is measured.
class Combination {
 public:
  [[nodiscard]] bool sums() const { return sums_; }
  [[nodiscard]] bool is_known() const { return known_; }

  /// Compares the loss of some rows with each row's own. Throws if it is neither their mean nor their sum.
  template <class T>
  void observe(Partial<T> together, std::span<const Partial<T>> apart) {
    if (together.count == 0 || !simd::is_finite(together.loss)) return;
    double sum = 0;
    double weighted = 0;
    double count = 0;
    double size = 0;
    for (const Partial<T> row : apart) {
      if (row.count == 0) continue;
      const auto loss = static_cast<double>(row.loss);
      sum += loss;
      weighted += loss * static_cast<double>(row.count);
      count += static_cast<double>(row.count);
      size += std::abs(loss);
    }
    // Both on the scale of the sum.
    const auto rows = static_cast<double>(apart.size());
    const double as_sum = std::abs(static_cast<double>(together.loss) - sum);
    const double as_mean = std::abs(static_cast<double>(together.loss) - (weighted / count)) * rows;
    // Where both fit, as when only one row has a target, it is a mean.
    if (!known_) sums_ = as_sum < as_mean && as_mean > 1e-2 * size;
    // Losses near zero are mostly rounding, which differs between batch sizes. They prove nothing either way.
    const double miss = sums_ ? as_sum : as_mean;
    if (!simd::is_finite(miss) || miss > (1e-3 * size) + (1e-5 * rows)) {
      throw std::invalid_argument(
          "constgrad: the loss is neither the mean nor the sum of its rows' losses, so a batch cannot be split. Write "
          "a masked mean as cg::weighted_mean; or train without a team, and with drop_last");
    }
    known_ = known_ || (miss <= 1e-3 * size && std::max(as_sum, as_mean) > 1e-2 * size);
  }

 private:
  bool sums_ = false;
  bool known_ = false;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
