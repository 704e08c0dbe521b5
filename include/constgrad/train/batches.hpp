// Steps and losses on chosen rows of a dataset, in a full batch or a shorter one.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "constgrad/autograd/gradient.hpp"
#include "constgrad/ops/dropout.hpp"
#include "constgrad/optim/train_step.hpp"
#include "constgrad/train/dataset.hpp"

namespace constgrad::detail {

/// Gives every loss the same last argument, a dropout key, which the user's loss may or may not take.
template <class Loss, class Arrays>
struct Keyed;
template <class Loss, class... X>
struct Keyed<Loss, List<X...>> {
  template <class M, class Key>
  constexpr auto operator()(const M& model, const Placeholder<X>&... x, [[maybe_unused]] const Key& key) const {
    if constexpr (requires { Loss{}(model, x..., key); }) {
      return Loss{}(model, x..., key);
    } else if constexpr (requires { Loss{}(model, x...); }) {
      return Loss{}(model, x...);
    } else {
      return reject<mistake::Arguments<given_type<M>, given_type<X>...>>();
    }
  }
};

/// The loss compiled for `Count` rows.
template <std::size_t Count, class Loss, class M, class... R>
struct LossOn {
  using Function = Keyed<Loss, List<typename R::template Batch<Count>...>>;
  using Trace = LossOf<Function, M, typename R::template Batch<Count>..., DropoutKey>;
};

/// Shapes are static, so a short batch is taken row by row, and the rows are combined as the loss itself would.
template <std::size_t Batch, class Loss, class M, class... R>
class Batches {
  using T = NumberOrFloat<M>;
  using Full = LossOn<Batch, Loss, M, R...>;
  using Single = LossOn<1, Loss, M, R...>;
  using Chosen = std::span<const std::size_t>;

 public:
  /// One step. Like `loss`, it returns a loss on the scale of a full batch; NaN if the step was skipped.
  template <class O>
  double step(M& model, O& optimizer, const Dataset<R...>& data, Chosen chosen, Random& random) {
    if (chosen.size() == Batch) {
      return on_batch(data, chosen, [&](const auto&... x) {
        return train_step(workspace_, typename Full::Function{}, model, optimizer, x..., dropout_key(random));
      });
    }
    const Split split = split_rows(model, data, chosen);
    zero_grad(gradient_);
    double total = 0;
    for (const std::size_t row : split.rows) {
      total += on_row(data, row, [&](const auto&... x) {
        return accumulate_grad(workspace_, gradient_, typename Single::Function{}, model, x..., dropout_key(random));
      });
    }
    const double mean = total / static_cast<double>(split.rows.size());
    const auto scale = [&](auto& tensor) {
      for (T& number : tensor.storage()) number /= static_cast<T>(split.rows.size());
    };
    if (!split.sums) scan_tensors(gradient_, scale);
    const bool taken = optimizer.step_at(model, addresses(std::as_const(gradient_)).data(), static_cast<T>(mean));
    return taken ? split.as_batch(mean) : simd::not_a_number<double>();
  }

  /// Without dropout.
  double loss(const M& model, const Dataset<R...>& data, Chosen chosen) {
    if (chosen.size() == Batch) return filled_loss(model, data, chosen);
    const Split split = split_rows(model, data, chosen);
    return split.as_batch(split.mean);
  }

 private:
  struct Split {
    std::vector<std::size_t> rows;  // Those that count: a row whose target is ignored has no loss of its own.
    double mean = 0;
    bool sums = false;  // Whether the loss adds its rows up, rather than averaging them.

    [[nodiscard]] double as_batch(double loss) const { return sums ? loss * Batch : loss; }
  };

  /// Finds out how the loss combines rows, by comparing their own losses with that of a batch filled with them.
  Split split_rows(const M& model, const Dataset<R...>& data, Chosen chosen) {
    const double whole = filled_loss(model, data, chosen);
    if (!simd::is_finite(whole)) return {{chosen.begin(), chosen.end()}, whole};
    Split split;
    double total = 0;
    double size = 0;
    double copies = 0;
    for (std::size_t i = 0; i < chosen.size(); ++i) {
      const double own = on_row(data, chosen[i], [&](const auto&... x) {
        return evaluate(workspace_, typename Single::Function{}, model, x..., DropoutKey{});
      });
      if (!simd::is_finite(own)) continue;
      const auto repeats = static_cast<double>(kernels::divide_up(Batch - i, chosen.size()));
      split.rows.push_back(chosen[i]);
      split.mean += own;
      total += repeats * own;
      size += repeats * std::abs(own);
      copies += repeats;
    }
    split.mean /= static_cast<double>(split.rows.size());
    // Losses near zero are mostly rounding, which differs between batch sizes; hence the constant.
    const double as_mean = std::abs((whole * copies) - total);
    const double as_sum = std::abs(whole - total);
    split.sums = as_sum < as_mean;
    if (copies == 0 || std::min(as_mean, as_sum) > (1e-3 * size) + (1e-5 * copies)) {
      throw std::invalid_argument(
          "constgrad: the loss is neither the mean nor the sum of its rows' losses, so a last batch of " +
          std::to_string(chosen.size()) + " rows cannot be counted. Give a number of rows that " +
          std::to_string(Batch) + " divides");
    }
    return split;
  }

  double filled_loss(const M& model, const Dataset<R...>& data, Chosen chosen) {
    return on_batch(data, chosen, [&](const auto&... x) {
      return evaluate(workspace_, typename Full::Function{}, model, x..., DropoutKey{});
    });
  }

  template <class Action>
  double on_batch(const Dataset<R...>& data, Chosen chosen, Action action) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (std::get<I>(data.arrays()).gather(std::get<I>(batch_), chosen), ...);
    }(std::index_sequence_for<R...>{});
    return static_cast<double>(std::apply(action, batch_));
  }

  template <class Action>
  static double on_row(const Dataset<R...>& data, std::size_t row, Action action) {
    return std::apply([&](const R&... array) { return static_cast<double>(action(array.template at<1>(row)...)); },
                      data.arrays());
  }

  std::tuple<typename R::template Batch<Batch>...> batch_;
  Workspace<T, std::max({StepMemory<typename Full::Trace, M>::type::size, WorkspaceFor<typename Full::Trace>::size,
                         WorkspaceFor<typename Single::Trace, GradientsOf<true, 0>>::size,
                         WorkspaceFor<typename Single::Trace>::size})>
      workspace_;
  M gradient_;
};

}  // namespace constgrad::detail
