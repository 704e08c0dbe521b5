// What each GPU thread does. None of it names CUDA, so the host can run it too.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "constgrad/autograd/any_rows.hpp"
#include "constgrad/nn/initialize.hpp"
#include "constgrad/nn/queries.hpp"
#include "constgrad/optim/train_step.hpp"
#include "constgrad/run/tile_worker.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace cuda {

/// Rows of shape `Sizes...` in the GPU's memory, one after another.
template <Element T, std::size_t... Sizes>
struct Rows {
  using Row = Tensor<T, Sizes...>;
  using BatchOfOne = Tensor<T, 1, Sizes...>;

  template <std::size_t Count>
  using Batch = Tensor<T, Count, Sizes...>;
  const T* data;
  std::size_t count;

  /// A copy, which a thread holds in registers.
  [[nodiscard]] constexpr Row operator[](std::size_t row) const {
    return constgrad::view<Sizes...>(data + (row * Row::size()));
  }
  [[nodiscard]] constexpr auto first_row() const { return constgrad::view<1, Sizes...>(data); }

  [[nodiscard]] constexpr BatchOfOne batch_of_one(std::size_t row) const {
    return constgrad::view<1, Sizes...>(data + (row * Row::size()));
  }
};

template <class R>
concept AnyRows = requires { typename R::BatchOfOne; };

}  // namespace cuda

namespace detail {

template <class M, class R, class T>
CONSTGRAD_INLINE constexpr void predict_row(std::size_t row, const M& model, R inputs, T* outputs) {
  const auto y = model(inputs.batch_of_one(row));
  kernels::copy<T, kernels::Block{1, decltype(y)::size()}>(outputs + (row * y.size()), y.data());
}

/// A member of a population takes its own row of `Rows`, and all of any other argument.
template <class X>
CONSTGRAD_INLINE constexpr auto argument_for([[maybe_unused]] std::size_t member, const X& x) {
  if constexpr (cuda::AnyRows<X>) {
    return x[member];
  } else {
    return x;
  }
}

template <class M, class O>
struct Member {
  M model;
  O optimizer;
  NumberOrFloat<M> loss;
};

struct StartMember {
  template <class M, class O>
  constexpr void operator()(std::size_t i, Member<M, O>* members, std::uint64_t seed,
                            typename O::Options options) const {
    members[i] = {M{}, O(options), 0};
    constgrad::initialize(members[i].model, seed + i);
  }
};

template <class Loss>
struct TrainMember {
  template <class M, class O, class... X>
  CONSTGRAD_INLINE constexpr void operator()(std::size_t i, Member<M, O>* members, std::size_t steps,
                                             const X&... x) const {
    Member<M, O> member = members[i];
    [&](const auto... own) CONSTGRAD_LAMBDA {
      for (; steps > 0; --steps) member.loss = constgrad::train_step(Loss{}, member.model, member.optimizer, own...);
    }(detail::argument_for(i, x)...);
    members[i] = member;
  }
};

/// One of the threads of a block as the crew of an optimizer's step. All of them make the same calls.
/// `sum_all(x)` returns the sum of their numbers, once all have called it.
template <class T, class SumAll>
struct BlockCrew {
  Share<1> share;
  bool is_first;
  SumAll sum_all;

  CONSTGRAD_INLINE constexpr T sum(auto job) const { return sum_all(job(share)); }

  CONSTGRAD_INLINE constexpr void each(auto job) const {
    job(share);
    sum_all(T{0});
  }

  CONSTGRAD_INLINE constexpr void once(auto job) const {
    if (is_first) job();
    sum_all(T{0});
  }
};

template <class Loss, class M, class... R>
struct RowLoss {
  using Trace = LossOf<OnlyLoss<Loss>, M, typename R::template Batch<2>...>;
  using Family = FamilyOf<OnlyLoss<Loss>, M, typename R::template Batch<2>...>;
};

/// Data-parallel training, on a graph whose tiles are single rows. In each phase threads sum over their rows, then
/// warps over their threads, then one thread for each number over the warps. The order is fixed, so equal batches give
/// equal bits.
template <class Loss, class M, class... R>
struct RowTasks {
  using Trace = typename RowLoss<Loss, M, R...>::Trace;
  using T = typename Trace::Number;
  using G = Tiled<SplitOf<typename RowLoss<Loss, M, R...>::Family, 2, true>, 1, TileKind::exact>;
  using Worker = TileWorker<G, GradientsOf<false, 0>, false>;
  using End = StepEnd<Trace, M>;

  // The GPU's memory holds the totals, the workspace, the updates, the loss, what rows keep, and each warp's sums.
  static constexpr std::size_t totals_size = Worker::plan.totals_size;
  static constexpr std::size_t updates_at = totals_size + Worker::plan.workspace_size;
  static constexpr std::size_t loss_at = updates_at + End::updates_size;
  static constexpr std::size_t kept_size = Worker::plan.kept_size;

  /// The totals that a phase adds to.
  template <std::size_t Phase>
  static constexpr std::size_t first_sum = Worker::plan.totals[Phase].start;

  template <std::size_t Phase>
  static constexpr std::size_t sum_count = Worker::plan.totals[Phase].written_end - first_sum<Phase>;

  static constexpr bool has_maxima() {
    bool found = false;
    for (const Totals& totals : Worker::plan.totals) found = found || totals.maxima > 0;
    return found;
  }

  /// What every task is given.
  struct Shared {
    T* memory;
    std::size_t rows;
    decltype(detail::row_counts_at<typename G::Whole>(0)) row_counts;

    [[nodiscard]] constexpr T* sums_of_warp(std::size_t warp) const { return memory + memory_size(rows, warp); }
  };

  static constexpr std::size_t memory_size(std::size_t rows, std::size_t warps) {
    return loss_at + 1 + (rows * kept_size) + (warps * totals_size);
  }

  /// The totals must be zero before the first stage.
  static Shared shared(T* memory, std::size_t rows) {
    return {memory, rows, detail::row_counts_at<typename G::Whole>(rows)};
  }

  template <std::size_t Stage>
  struct Once {
    constexpr void operator()(std::size_t /*thread*/, Shared shared, const M* model, R... arrays) const {
      const T seed = 1;
      auto frame = frame_of(shared, seed, *model, arrays...);
      Worker::template run_once<Stage>(frame);
    }
  };

  /// Adds every `threads`-th row from `thread` on to `own`, which has `Worker::size` numbers.
  template <std::size_t Phase>
  CONSTGRAD_INLINE static constexpr void add_rows(T* own, std::size_t thread, std::size_t threads, const Shared& shared,
                                                  const M& model, R... arrays) {
    const T seed = 1;
    for (std::size_t row = thread; row < shared.rows; row += threads) {
      Worker::template run_tiles<Phase>(own, row, row + 1, {.rows = shared.rows},
                                        [&](std::size_t, const RowWindow&) CONSTGRAD_LAMBDA {
                                          auto frame = frame_of(shared, seed, model, arrays...);
                                          frame.tiles.kept = shared.memory + loss_at + 1 + (row * kept_size);
                                          frame.tiles.input_row = row;
                                          return frame;
                                        });
    }
  }

  /// Adds the sums of all warps to the totals.
  template <std::size_t Phase>
  struct OverWarps {
    constexpr void operator()(std::size_t i, Shared shared, std::size_t warps) const {
      T total = 0;
      for (std::size_t warp = 0; warp < warps; ++warp) total += shared.sums_of_warp(warp)[i];
      shared.memory[first_sum<Phase> + i] += total;
    }
  };

  /// Each of `threads` calls this.
  template <class O, class SumAll>
  static constexpr void step(std::size_t thread, std::size_t threads, Member<M, O>& member, T* memory, SumAll sum_all) {
    constexpr std::size_t size = flat_layout<M>.size;
    const BlockCrew<T, SumAll> crew{Share<1>::of(thread, threads, size), thread == 0, sum_all};
    const T loss = End::take(member.model, member.optimizer, Worker::template gradients<tensor_count<M>>(memory).data(),
                             memory[loss_at], memory + updates_at, crew);
    if (thread == 0) member.loss = loss;
  }

 private:
  CONSTGRAD_INLINE static constexpr auto frame_of(const Shared& shared, const T& seed, const M& model, R... arrays) {
    auto frame = detail::frame_for(shared.memory + totals_size,
                                   End::addresses(shared.memory[loss_at], shared.memory + updates_at), model,
                                   arrays.first_row()...);
    frame.seed = &seed;
    frame.tiles.totals = frame.tiles.partials = shared.memory;
    frame.tiles.row_counts = shared.row_counts.data();
    return frame;
  }
};

/// Adds the checks of a GPU's step to those of a loss.
template <class Loss, class M, class O, class... R>
constexpr auto checked_row_step() {
  if constexpr (!Stateless<Loss>) {
    return constgrad::reject<mistake::Captures<Loss>>();
  } else if constexpr (!Valid<decltype(detail::checked_step<typename RowLoss<Loss, M, R...>::Trace, M, O>())>) {
    return Invalid{};
  } else {
    using Split = SplitOf<typename RowLoss<Loss, M, R...>::Family, 2, true>;
    if constexpr (!Splits<Split>) {
      return constgrad::reject<Split>();
    } else if constexpr (RowTasks<Loss, M, R...>::has_maxima()) {
      return constgrad::reject<mistake::GpuMaximum<Loss>>();
    } else {
      return true;
    }
  }
}

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
