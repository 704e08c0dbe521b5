// Losses. A target never broadcasts against its prediction.
#pragma once

#include <type_traits>

#include "constgrad/ops/activations.hpp"
#include "constgrad/ops/arithmetic.hpp"
#include "constgrad/ops/cross_entropy.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/reduction.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// How the losses of single elements are combined.
enum class Reduce : unsigned char { mean, sum, none };

namespace detail {

template <Reduce How, class X>
constexpr auto reduced(const X& losses) {
  if constexpr (How == Reduce::none) {
    return losses;
  } else if constexpr (How == Reduce::sum) {
    return constgrad::sum(losses);
  } else {
    return constgrad::mean(losses);
  }
}

/// The target, if it has the prediction's shape.
template <class Prediction, class Target>
constexpr decltype(auto) matching([[maybe_unused]] const Target& y) {
  if constexpr (std::is_same_v<ShapeOf<Prediction>, ShapeOf<Target>>) {
    return (y);
  } else {
    return reject<mistake::TargetShape<typename ShapeOf<Prediction>::template as<prediction>,
                                       typename ShapeOf<Target>::template as<target>>,
                  Prediction, Target>();
  }
}

}  // namespace detail

/// The mean under weights or a mask, which get no gradient. Their axes are the losses' first ones, so [Batch] weighs
/// whole rows. A loss whose weight is zero adds nothing, even if it is NaN.
template <TensorLike X, TensorLike W>
constexpr auto weighted_mean([[maybe_unused]] const X& losses, [[maybe_unused]] const W& weights) {
  using Aligned = decltype(detail::with_rank<ShapeOf<X>::rank>(ShapeOf<W>{}));
  if constexpr (!std::is_same_v<decltype(detail::broadcast(ShapeOf<X>{}, Aligned{})), ShapeOf<X>> ||
                std::is_same_v<X, Invalid> || std::is_same_v<W, Invalid>) {
    return reject<
        mistake::WeightsShape<typename ShapeOf<X>::template as<expected>, typename ShapeOf<W>::template as<given>>, X,
        W>();
  } else {
    const auto fixed = constgrad::named(constgrad::stop_gradient(
        constgrad::cast<detail::WithoutProbe<detail::ElementOf<X>>>(constgrad::reshape(weights, Aligned{}))));
    constexpr std::size_t repeats = ShapeOf<X>::size / Aligned::size;
    return constgrad::sum(constgrad::apply<op::Weigh>(losses, fixed)) / (constgrad::sum(fixed) * repeats);
  }
}

/// (x - y)^2
template <Reduce How = Reduce::mean, Operand X>
constexpr auto mse(const X& x, const Operand auto& y) {
  return detail::reduced<How>(constgrad::square(x - detail::matching<X>(y)));
}

/// |x - y|
template <Reduce How = Reduce::mean, Operand X>
constexpr auto l1(const X& x, const Operand auto& y) {
  return detail::reduced<How>(constgrad::abs(x - detail::matching<X>(y)));
}

/// Half the squared error up to `delta`, and linear beyond.
template <Reduce How = Reduce::mean, Operand X, Operand Delta = double>
constexpr auto huber(const X& x, const Operand auto& y, const Delta& delta = 1) {
  const auto error = x - detail::matching<X>(y);
  const auto bounded = constgrad::clamp(error, -delta, delta);
  return detail::reduced<How>(bounded * (error - (bounded * 0.5F)));
}

/// max(0, 1 - y x), for targets of -1 and 1.
template <Reduce How = Reduce::mean, Operand X>
constexpr auto hinge(const X& x, const Operand auto& y) {
  return detail::reduced<How>(constgrad::relu(1 - (x * detail::matching<X>(y))));
}

/// -y log(sigmoid(x)) - (1 - y) log(1 - sigmoid(x)), without overflow or cancellation.
template <Reduce How = Reduce::mean, Operand X>
constexpr auto binary_cross_entropy_with_logits(const X& x, const Operand auto& y) {
  return detail::reduced<How>(constgrad::apply<op::BinaryCrossEntropy>(x, detail::matching<X>(y)));
}

struct CrossEntropyOptions {
  long ignore_index = -100;  // Rows with this label count for nothing, also in the mean.
  double label_smoothing = 0;
};

/// Scores [..., Classes] against integer labels [...]. A label out of range throws `std::out_of_range`.
template <Reduce How = Reduce::mean, TensorLike X, Operand Y>
constexpr auto cross_entropy([[maybe_unused]] const X& scores, [[maybe_unused]] const Y& labels,
                             [[maybe_unused]] CrossEntropyOptions options = {}) {
  using Scores = ShapeOf<X>;
  using Expected = detail::Spliced<Scores, Scores::rank == 0 ? 0 : Scores::rank - 1, Scores::rank>;
  using T = detail::WithoutProbe<detail::ElementOf<X>>;
  if constexpr (Scores::rank == 0 || !std::is_same_v<Expected, ShapeOf<Y>>) {
    return reject<mistake::Labels<typename Expected::template as<expected>, typename ShapeOf<Y>::template as<given>>, X,
                  Y>();
  } else if constexpr (Real<detail::ElementOf<Y>> || Real<Y>) {
    return reject<mistake::Labels<given_type<Y>>, X, Y>();
  } else {
    if (!(options.label_smoothing >= 0 && options.label_smoothing <= 1))
      detail::reject_input("constgrad: label_smoothing is outside 0 to 1");
    const auto counted = [&] {
      if constexpr (Traced<Y>) {
        return constgrad::named(constgrad::cast<T>(labels != options.ignore_index));
      } else {
        return typename Expected::template of<Tensor, T>(constgrad::not_equal(labels, options.ignore_index));
      }
    }();
    const auto rows = constgrad::apply<op::CrossEntropy>(scores, labels, counted, options.label_smoothing);
    if constexpr (How == Reduce::mean && Expected::rank > 0) {
      return constgrad::sum(rows) / constgrad::sum(counted);
    } else {
      return detail::reduced<How>(rows);
    }
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
