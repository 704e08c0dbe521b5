// Tells one loss from another by what it computes. Its type, graph and dropout masks differ between builds and
// versions, and its values do not. Checkpoints hold those values, so the rows and weights chosen here must not change.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "constgrad/core/random.hpp"
#include "constgrad/io/safetensors/contents.hpp"
#include "constgrad/run/team.hpp"
#include "constgrad/train/resume/digest.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A loss without dropout, on a few batches, at three sets of weights.
using LossMark = std::vector<double>;

/// Calls `change(weight, noise, size)` for each trainable number. The noise is uniform in [-1, 1), and depends only on
/// the seed, the tensor's name and the row-major position. `size` is the root mean square of the tensor.
template <class M, class Change>
void disturb(M& model, std::uint64_t seed, Change change) {
  using T = NumberOrFloat<M>;
  const auto tensors = safetensors::contents_of(model).tensors;
  for (std::size_t t = 0; t < tensors.size(); ++t) {
    if (tensor_table<M>[t].role != Role::trainable) continue;
    const safetensors::Target<T>& tensor = tensors[t];
    Digest name{seed};
    name.add<char>(tensor.name);
    double squares = 0;
    for (const T weight : std::span(tensor.data, tensor.size))
      squares += static_cast<double>(weight) * static_cast<double>(weight);
    const double size = std::sqrt(squares / static_cast<double>(tensor.size));
    const std::size_t rows = tensor.column_major ? static_cast<std::size_t>(tensor.shape[0]) : 1;
    const std::size_t columns = tensor.size / rows;
    T* weight = tensor.data;
    for (std::size_t j = 0; j < columns; ++j) {
      for (std::size_t i = 0; i < rows; ++i, ++weight) {
        const double noise = (2 * Random{name.value + (i * columns) + j}.uniform<double>()) - 1;
        *weight = static_cast<T>(change(static_cast<double>(*weight), noise, size));
      }
    }
  }
}

/// `Measure` gives the loss of a model on some rows. Every rank makes the same calls.
template <class M, class Measure>
class LossProbe {
 public:
  /// The batches are whole, since not every loss can be split, and their rows are spread over the dataset.
  LossProbe(std::size_t rows, std::size_t batch, Measure measure) : measure_(std::move(measure)) {
    const std::size_t size = std::min(rows, batch);
    const std::size_t count = std::min(rows / size, std::clamp<std::size_t>(128 / size, 2, 16));
    batches_.resize(count);
    for (std::uint64_t k = 0; k < count * size; ++k)
      batches_[static_cast<std::size_t>(k % count)].push_back(static_cast<std::size_t>(k * rows / (count * size)));
  }

  /// At trained weights, label smoothing and penalties show best, but any two losses may be near zero. So it also
  /// looks at shaken weights, and at noise of the same size.
  [[nodiscard]] LossMark mark(const M& model) const {
    LossMark values;
    for (const auto& rows : batches_) values.push_back(measure_(model, rows));
    const auto other = std::make_unique<M>(model);
    for (const bool keeps : {true, false}) {
      *other = model;
      detail::disturb(*other, keeps ? 1 : 2, [&](double weight, double noise, double size) {
        return keeps ? weight + (0.5 * (size + 0.02) * noise) : 1.75 * (size + 0.02) * noise;
      });
      for (const auto& rows : batches_) {
        // The run never has these weights, so what goes wrong at them must not stop it.
        values.push_back(simd::not_a_number<double>());
        detail::failure_of([&] { values.back() = measure_(*other, rows); });
      }
    }
    return values;
  }

  /// Whether `saved` is the mark of this loss at these weights, to the rounding of another compiler or team. A loss
  /// can amplify rounding, as a long rollout does, so that is measured by changing the weights' last digits.
  [[nodiscard]] bool confirms(const M& model, const LossMark& saved) const {
    const LossMark values = mark(model);
    if (values.size() != saved.size()) return false;
    double largest = 0;
    for (const double value : saved) largest = simd::is_finite(value) ? std::max(largest, std::abs(value)) : largest;
    std::array<double, 3> rounding{};  // For each set of weights.
    const auto nudged = std::make_unique<M>(model);
    for (const std::uint64_t seed : {3U, 4U, 5U}) {
      *nudged = model;
      detail::disturb(*nudged, seed, [](double weight, double noise, double /*size*/) {
        return weight * (1 + ((sizeof(NumberOrFloat<M>) == 4 ? 1e-6 : 1e-13) * noise));
      });
      const LossMark moved = mark(*nudged);
      for (std::size_t i = 0; i < values.size(); ++i) {
        double& most = rounding[i / batches_.size()];
        if (simd::is_finite(moved[i] - values[i])) most = std::max(most, std::abs(moved[i] - values[i]));
      }
    }
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!simd::is_finite(saved[i])) continue;
      if (!simd::is_finite(values[i])) return false;
      // A loss near zero is the difference of larger numbers, and has their rounding.
      const double tolerance =
          (1e-4 * std::abs(saved[i])) + (1e-6 * std::min(largest, 1e4)) + (10 * rounding[i / batches_.size()]);
      if (std::abs(values[i] - saved[i]) > tolerance) return false;
    }
    return true;
  }

 private:
  Measure measure_;
  std::vector<std::vector<std::size_t>> batches_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
