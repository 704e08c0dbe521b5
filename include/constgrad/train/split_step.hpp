// A training step whose batch is split among the threads and ranks of a team.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "constgrad/kernels/copy.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/optim/optimizer.hpp"
#include "constgrad/train/shards.hpp"
#include "constgrad/train/team.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The loss over all shards.
struct Combined {
  double loss;
  bool sums;
};

/// Each thread adds its shards' gradients up. Those sums are added in a fixed order, so that equal teams give equal
/// bits.
template <std::size_t Rows, std::size_t Rest, class Loss, class M, class... Columns>
class SplitStep {
  using T = NumberOrFloat<M>;
  static constexpr std::size_t piece = 1024;
  // The totals follow the gradient, so that one message carries both.
  static constexpr std::size_t totals_at = round_up(flat_layout<M>.size, piece);
  enum Total : unsigned char { weighted_loss, terms, summing_workers, failed_ranks, total_count };
  static constexpr std::size_t flat_size = totals_at + total_count;

  struct Worker : ShardWorker<Rows, Rest, Loss, M, Columns...> {
    alignas(std::max(cache_line, alignof(T))) Tensor<T, flat_size> flat;
    bool finite = true;
  };

 public:
  /// Which rows a call covers, and what it knows of them.
  struct Batch {
    Chosen chosen;
    bool same_on_all_ranks;
    bool measure;  // Whether to find out again how the loss combines rows.
  };

  /// One step, on shards of the `Sizes`. The loss is NaN if it was skipped.
  template <std::size_t... Sizes, AnyTeam Team, class O>
  Combined step(Team& team, M& model, O& optimizer, Batch batch, const Columns&... columns) {
    // At first, and then ever more rarely, since one batch may hide what another shows.
    batch.measure = batch.measure || !combination_.is_known() || steps_ == next_measurement_;
    if (steps_++ == next_measurement_) next_measurement_ *= 8;
    const std::size_t threads = over_shards<true, Sizes...>(team, model, batch, columns...);
    T* const gradient = workers_[0]->flat.data();
    if (threads > 1) team.run(threads, [&](std::size_t thread) { add_up(share_of(thread, threads), threads); });
    const Combined result = exchange(team, 0);

    team.run(threads, [&](std::size_t thread) {
      const auto [first, last] = share_of(thread, threads);
      workers_[thread]->finite = kernels::all_finite(gradient + first, last - first);
    });
    const bool finite = std::ranges::all_of(std::span(workers_).first(threads), [](auto& one) { return one->finite; });
    if (!optimizer.begin_step(finite && simd::is_finite(result.loss)))
      return {simd::not_a_number<double>(), result.sums};

    const auto tensors = flat_addresses<M>(gradient);
    T scale = result.sums ? 1 : 1 / gradient[totals_at + terms];
    scale *= optimizer.clipping([&] { return scale * norm_of<M, T>(tensors.data()); });
    team.run(threads, [&](std::size_t thread) CONSTGRAD_FLATTEN {
      optimizer.update(model, tensors.data(), scale, share_of(thread, threads));
    });
    return result;
  }

  template <std::size_t... Sizes, AnyTeam Team>
  Combined loss(Team& team, const M& model, Batch batch, const Columns&... columns) {
    over_shards<false, Sizes...>(team, model, batch, columns...);
    return exchange(team, totals_at);
  }

 private:
  /// Leaves this process's totals with the first worker, and returns the number of threads that it used.
  template <bool Backward, std::size_t... Sizes, class Team>
  std::size_t over_shards(Team& team, const M& model, Batch batch, const Columns&... columns) {
    const std::size_t ranks = batch.same_on_all_ranks ? team.rank_count() : 1;
    const std::size_t rank = batch.same_on_all_ranks ? team.rank() : 0;
    const std::size_t own_rows = kernels::divide_up(batch.chosen.size(), ranks);
    const std::size_t threads =
        detail::threads_for(team, kernels::divide_up(own_rows, Rows), own_rows * row_work<Loss, M, Columns...>);
    while (workers_.size() < threads) workers_.push_back(std::make_unique<Worker>());

    const auto work = [&](std::size_t thread) {
      Worker& worker = *workers_[thread];
      T* const flat = worker.flat.data();
      if (Backward) std::fill_n(flat, totals_at, T{0});
      const bool sums = combination_.sums();
      double loss = 0;
      double count = 0;
      for_each_shard<Sizes...>(batch.chosen.size(), (rank * threads) + thread, ranks * threads,
                               [&]<std::size_t Count>(kernels::Constant<Count>, std::size_t first) {
                                 const Chosen rows = batch.chosen.subspan(first, Count);
                                 Partial<T> part{};
                                 if constexpr (Backward) {
                                   part = worker.template add_gradient<Count>(flat, sums, model, rows, columns...);
                                 } else {
                                   part = worker.template loss<Count>(model, rows, columns...);
                                 }
                                 if (part.count != 0)
                                   loss += static_cast<double>(sums ? part.loss : part.loss * part.count);
                                 count += static_cast<double>(part.count);
                               });
      std::ranges::copy(std::array<T, total_count>{static_cast<T>(loss), static_cast<T>(count), static_cast<T>(sums)},
                        flat + totals_at);
    };

    // Other ranks are waiting for this one, so an error here must reach the exchange.
    failure_ = failure_of([&] {
      const Chosen sample = batch.chosen.first(std::min(batch.chosen.size(), 64 * Rows));
      if (batch.measure) workers_[0]->measure(combination_, model, sample, columns...);
      team.run(threads, work);
    });
    T* const totals = workers_[0]->flat.data() + totals_at;
    for (std::size_t other = 1; other < threads; ++other)
      kernels::copy<T, kernels::Block{1, total_count}, Write::add>(totals, workers_[other]->flat.data() + totals_at);
    totals[failed_ranks] = failure_ ? 1 : 0;
    return threads;
  }

  static Share<piece> share_of(std::size_t thread, std::size_t threads) {
    constexpr std::size_t pieces = totals_at / piece;
    return {pieces * thread / threads * piece, pieces * (thread + 1) / threads * piece};
  }

  CONSTGRAD_FLATTEN void add_up(Share<piece> share, std::size_t threads) {
    for (std::size_t i = share.first; i < share.last; i += piece) {
      for (std::size_t other = 1; other < threads; ++other) {
        kernels::copy<T, kernels::Block{1, piece}, Write::add>(workers_[0]->flat.data() + i,
                                                               workers_[other]->flat.data() + i);
      }
    }
  }

  /// Sums the flat numbers from `first` on over all ranks. If any rank has failed, all throw.
  Combined exchange(AnyTeam auto& team, std::size_t first) {
    team.sum(std::span(workers_[0]->flat.data() + first, flat_size - first));
    const T* const totals = workers_[0]->flat.data() + totals_at;
    throw_together(failure_, totals[failed_ranks]);
    const bool sums = totals[summing_workers] > 0;
    return {static_cast<double>(totals[weighted_loss] / (sums ? 1 : totals[terms])), sums};
  }

  std::vector<std::unique_ptr<Worker>> workers_;
  Combination combination_;
  std::size_t steps_ = 0;
  std::size_t next_measurement_ = 64;
  std::exception_ptr failure_;
};

/// Whether a team splits batches of this size. Work too small to gain stays on one thread.
template <class Team, std::size_t Batch, class Loss, class M, class... Columns>
inline constexpr bool splits = Team::has_ranks || (Team::has_threads && Batch > 1 &&
                                                   Batch * row_work<Loss, M, Columns...> >= 2 * work_for_a_thread);

template <std::size_t Batch, class Loss, class M, class... Columns>
inline constexpr std::size_t shard_size =
    shard_rows(Batch, row_work<Loss, M, Columns...>, trainable_parameter_count<M>);

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
