// Cross-entropies on logits, as primitives because their plain compositions lose precision.
#pragma once

#include <cstddef>
#include <string_view>

#include "constgrad/core/input_error.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/kernels/sigmoidal.hpp"
#include "constgrad/kernels/softmax.hpp"
#include "constgrad/ops/activations.hpp"
#include "constgrad/ops/embedding.hpp"
#include "constgrad/ops/softmax.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::op {

/// softplus(x) - x t, with the two large terms cancelled before the small one is added.
struct BinaryCrossEntropy {
  static constexpr std::string_view name = "binary_cross_entropy";
  static constexpr OpTraits traits{.reads_result = false};
  static constexpr auto value(auto x, auto t) {
    return (x * select(x > 0, 1 - t, -t)) + kernels::softplus(-magnitude(x));
  }
  /// sigmoid(x) - t, from the side on which the sigmoid is small and keeps its digits.
  static constexpr auto slope(Wrt<0>, auto x, auto t, auto /*y*/) {
    const auto tail = constgrad::apply<Sigmoid>(constgrad::select(x > 0, -x, x));
    return constgrad::select(x > 0, (1 - t) - tail, tail - t);
  }
  static constexpr auto slope(Wrt<1>, auto x, auto /*t*/, auto /*y*/) { return -x; }
};

/// [..., Classes], [...] -> [...]: -log_softmax(scores)[label], without ever holding the probabilities. With
/// smoothing s, the target is (1 - s) at the label plus s / Classes everywhere. Rows that are not `counted` give zero.
struct CrossEntropy {
  static constexpr std::string_view name = "cross_entropy";
  static constexpr OpTraits traits{.reads_result = false, .writes_once = true, .fixed_operands = operands(1, 2, 3)};

  template <class Scores, class Labels>
  static constexpr Labels shape(Scores /*scores*/, Labels /*labels*/, Labels /*counted*/, Shape<> /*smoothing*/) {
    return {};
  }
  template <class Labels>
  static constexpr Axes axes(auto /*scores*/, Labels /*labels*/, auto... /*others*/) {
    return Axes::leading(Labels::rank, operands(0, 1, 2));
  }

  /// Each row's peak, and its sum of exponentials.
  template <class Labels>
  static constexpr auto saved(auto /*scores*/, Labels /*labels*/, Labels /*counted*/, Shape<> /*smoothing*/) {
    return Shape<2, Labels::size>{};
  }

  template <class Scores, class Labels>
  static constexpr auto plain(Scores scores, Labels labels, auto counted, auto smoothing) {
    const auto losses = -constgrad::log_softmax(scores);
    const auto chosen = constgrad::equal(constgrad::positions(scores),
                                         constgrad::reshape(labels, detail::Appended<ShapeOf<Labels>, 1>{}));
    const auto smoothed = constgrad::where(smoothing > 0, smoothing * constgrad::mean<-1>(losses), 0);
    return constgrad::where(counted,
                            (1 - smoothing) * constgrad::sum<-1>(constgrad::where(chosen, losses, 0)) + smoothed, 0);
  }

  template <class Y, class Scores>
  static constexpr void forward(Y y, auto saved, Scores scores, auto labels, auto counted, auto smoothing) {
    using T = typename Y::value_type;
    constexpr std::size_t classes = Scores::Shape::extent(-1);
    T* const peaks = saved.data();
    T* const sums = peaks + Y::size();
    for (std::size_t row = 0; row < Y::size(); ++row) peaks[row] = kernels::peak<classes>(&scores[row * classes]);
    for (std::size_t row = 0; row < Y::size(); ++row) {
      if (counted[row] == 0) {
        y[row] = 0;
        sums[row] = 1;
        continue;
      }
      const T* const x = &scores[row * classes];
      y[row] = peaks[row] - x[detail::checked_index("label", labels[row], classes)];
      if (smoothing[0] != 0) y[row] += smoothing[0] * (peaks[row] - (kernels::sum<classes>(x) / classes) - y[row]);
      sums[row] = kernels::sum_of_exp<classes>(x, peaks[row]);
    }
    kernels::for_each_pack<T, Y::size()>([&](auto lanes, std::size_t row) {
      lanes.store(y.data() + row, lanes.load(y.data() + row) + kernels::log(lanes.load(sums + row)));
    });
  }

  /// dx = dy (softmax(scores) - target)
  template <class Y, class Scores, class Sink>
  static constexpr void backward(Y dy, Y /*y*/, auto saved, Scores scores, auto labels, auto counted, auto smoothing,
                                 Sink dx, auto... /*none*/) {
    using T = typename Y::value_type;
    constexpr std::size_t classes = Scores::Shape::extent(-1);
    for (std::size_t row = 0; row < Y::size(); ++row) {
      const std::size_t start = row * classes;
      if (counted[row] == 0 || dy[row] == 0) {
        if constexpr (Sink::mode == Write::store) kernels::fill<classes>(dx.data() + start, T{0});
        continue;
      }
      const T peak = saved[row];
      const T scale = dy[row] / saved[Y::size() + row];
      const T floor = dy[row] * smoothing[0] * (T{1} / classes);
      kernels::for_each_pack<T, classes>([&](auto lanes, std::size_t i) {
        dx.add(lanes, start + i, fma(kernels::exp_of_negative(lanes.load(&scores[start + i]) - peak), scale, -floor));
      });
      dx.data()[start + static_cast<std::size_t>(labels[row])] -= dy[row] * (1 - smoothing[0]);
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::op
