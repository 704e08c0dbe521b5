// The executor that shares the tiles of a batch among the threads and ranks of a team. Opt-in: it uses the heap.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <exception>
#include <memory>
#include <span>
#include <vector>

#include "constgrad/graph/row_counts.hpp"
#include "constgrad/kernels/shares.hpp"
#include "constgrad/run/among_ranks.hpp"
#include "constgrad/run/team.hpp"
#include "constgrad/run/tile_worker.hpp"
#include "constgrad/run/workspace.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The rows of one call.
struct TeamBatch {
  RowWindow all;
  bool is_on_every_rank;      // Then each rank takes some of the tiles. Otherwise the rows are this rank's own.
  bool may_differ = false;    // Nothing has checked that the ranks agree on the other arguments.
  std::size_t scaled_to = 0;  // If not zero, the sums are scaled to a batch of this many rows. For forward only.
};

/// Each thread adds up its own tiles, and those sums are added in a fixed order, so that equal teams give equal bits.
/// The stages that run once do so on every rank, from the same totals.
template <class G, class Asked, bool HasManyRows>
class OnTeam {
  using T = typename G::Number;
  using Worker = TileWorker<G, Asked, HasManyRows>;
  using Memory = Workspace<T, Worker::size>;
  using Piece = Share<1024>;
  static constexpr const auto& plan = Worker::plan;

 public:
  /// `frame_at(thread, window, reads)` gives a frame with the results and a tile's inputs, of which only the arguments
  /// in the set `reads` are needed. Returns the number of threads that it used.
  template <AnyTeam Team, class FrameAt>
  std::size_t run(Team& team, TeamBatch batch, FrameAt frame_at) {
    auto row_counts = detail::row_counts_at<typename G::Whole>(batch.scaled_to != 0 ? batch.scaled_to : batch.all.rows);
    if constexpr (Team::has_ranks) {
      if (batch.may_differ) {
        const RowWindow among = among_ranks_.meet(team, batch.all.rows, frame_at(0, RowWindow{}, 0));
        if (!batch.is_on_every_rank) {
          batch.all = among;
          row_counts = among_ranks_.row_counts(team, among);
        }
      }
    }

    const std::size_t ranks = batch.is_on_every_rank ? team.rank_count() : 1;
    const std::size_t rank = batch.is_on_every_rank ? team.rank() : 0;
    const std::size_t all_tiles = kernels::divide_up(batch.all.rows, Worker::tile_rows);
    const std::size_t first = all_tiles * rank / ranks;
    const std::size_t tiles = (all_tiles * (rank + 1) / ranks) - first;
    const std::size_t threads =
        detail::threads_for(team, tiles, tiles * kernels::Constant<work_in(0, 2 * Worker::phases)>::value);
    reserve(threads + (plan.adds_early && team.rank() > 0 ? 1 : 0), tiles);

    const T seed = 1;
    const auto prepared = [&](std::size_t thread, const RowWindow& window, OperandSet reads) {
      auto frame = frame_at(thread, window, reads);
      frame.workspace = shared_->data();
      frame.seed = &seed;
      frame.tiles.totals = totals();
      frame.tiles.row_counts = row_counts.data();
      return frame;
    };
    const auto run_once = [&]<std::size_t Stage>(kernels::Constant<Stage>) {
      auto frame = prepared(0, RowWindow{}, 0);
      // What every rank adds to an incomplete total must count once, so the others add it to memory that nobody reads.
      frame.tiles.partials = plan.adds_early && team.rank() > 0 ? workers_[threads]->data() : totals();
      stage<Stage>(frame);
    };

    Worker::start(totals());
    std::size_t started = 1;
    Worker::for_each_phase([&]<std::size_t Phase>(kernels::Constant<Phase>) {
      // A phase without products, such as one that counts labels, does not pay for waking threads.
      constexpr bool has_products = work_in((2 * Phase) + 1, (2 * Phase) + 1) > 0;
      const std::size_t busy = has_products ? threads : 1;
      // Other ranks are waiting for this one, so an error here must reach the exchange.
      const std::exception_ptr failure = detail::failure_of([&] {
        run_once(kernels::Constant<2 * Phase>{});
        team.run(busy, [&](std::size_t thread) {
          if (thread >= started) Worker::start(workers_[thread]->data());
          this->template phase<Phase>(thread, first + (tiles * thread / busy), first + (tiles * (thread + 1) / busy),
                                      batch.all, [&](std::size_t tile, const RowWindow& window) {
                                        constexpr OperandSet reads = arguments_read_in((2 * Phase) + 1);
                                        auto frame = prepared(thread, window, reads);
                                        frame.tiles.kept = kept_.empty() ? nullptr : kept_[tile - first].data();
                                        return frame;
                                      });
        });
      });
      started = std::max(started, busy);
      complete<Phase>(team, started, failure);
      if (batch.scaled_to != 0)
        scale_sums<Phase>(
            static_cast<T>(static_cast<double>(batch.scaled_to) / static_cast<double>(batch.all.all_rows)));
    });
    run_once(kernels::Constant<2 * Worker::phases>{});
    return threads;
  }

  /// After a run, the gradients of the first `Count` inputs.
  template <std::size_t Count>
  std::array<T*, Count> gradients() {
    return Worker::template gradients<Count>(totals());
  }

 private:
  T* totals() { return workers_[0]->data(); }

  void reserve(std::size_t workers, std::size_t tiles) {
    while (workers_.size() < workers) Worker::start(workers_.emplace_back(std::make_unique<Memory>())->data());
    if (plan.kept_size > 0 && kept_.size() < tiles) kept_.resize(tiles);
  }

  /// The multiply-adds of a tile in some stages. Backward takes about twice those of forward.
  static constexpr std::size_t work_in(std::size_t first_stage, std::size_t last_stage) {
    using Code = Program<G, Asked>;
    std::size_t work = 0;
    for (std::size_t n = plan.stage_starts[first_stage]; n != plan.stage_starts[last_stage + 1]; ++n) {
      const KernelCall& call = Code::sweeps.calls[n];
      if (call.stage % 2 == 1) work += Code::graph.steps[call.step].kernel->multiply_adds * (call.backward ? 2 : 1);
    }
    return work;
  }

  static constexpr OperandSet arguments_read_in(std::size_t stage) {
    using Code = Program<G, Asked>;
    OperandSet arguments = 0;
    for (std::size_t n = plan.stage_starts[stage]; n != plan.stage_starts[stage + 1]; ++n) {
      for (std::size_t u = Code::sweeps.calls[n].first_use; u != Code::sweeps.calls[n].end_use; ++u) {
        const std::size_t buffer = Code::sweeps.uses[u].buffer;
        if (buffer < G::graph.size.inputs) arguments |= constgrad::operands(G::graph.slot_table[buffer].source);
      }
    }
    return arguments;
  }

  template <std::size_t Stage, class Frame>
  CONSTGRAD_OUTLINE static void stage(Frame& frame) {
    Worker::template run_once<Stage>(frame);
  }

  template <std::size_t Phase, class FrameAt>
  CONSTGRAD_OUTLINE void phase(std::size_t thread, std::size_t first, std::size_t end, RowWindow batch,
                               FrameAt frame_at) {
    Worker::template run_tiles<Phase>(workers_[thread]->data(), first, end, batch, frame_at);
  }

  /// Combines the shares of a phase's totals over all threads and ranks. If any rank has failed, all throw.
  template <std::size_t Phase, class Team>
  void complete(Team& team, std::size_t threads, const std::exception_ptr& failure) {
    static constexpr Totals at = plan.totals[Phase];
    const std::size_t adders = threads > 1 && at.sums > 8192 ? threads : 1;
    if (threads > 1)
      team.run(adders,
               [&](std::size_t thread) { add_up<at.start, at.sums>(Piece::of(thread, adders, at.sums), threads); });
    T& failed_ranks = totals()[at.peaks() - 1];
    failed_ranks = failure ? 1 : 0;
    team.sum(std::span(totals() + at.start, at.sums));
    detail::throw_together(failure, failed_ranks);

    if constexpr (at.maxima > 0) {
      T* const peaks = totals() + at.peaks();
      const auto merge = [&](const T* other) {
        kernels::merge_maxima<at.maxima>(peaks, peaks + at.maxima, other, other + at.maxima);
      };
      for (std::size_t thread = 1; thread < threads; ++thread) merge(workers_[thread]->data() + at.peaks());
      if (team.rank_count() == 1) return;
      // Each rank fills its own part, so a sum gives every rank all of them.
      constexpr std::size_t each = 2 * at.maxima;
      of_ranks_.assign(team.rank_count() * each, T{0});
      std::copy_n(peaks, each, &of_ranks_[team.rank() * each]);
      team.sum(std::span(of_ranks_));
      std::copy_n(of_ranks_.data(), each, peaks);
      for (std::size_t rank = 1; rank < team.rank_count(); ++rank) merge(&of_ranks_[rank * each]);
    }
  }

  template <std::size_t Start, std::size_t Size>
  CONSTGRAD_FLATTEN void add_up(Piece share, std::size_t threads) {
    share.for_each_piece(kernels::Constant<Size>{}, 0, [&]<std::size_t Count>(kernels::Constant<Count>, std::size_t i) {
      for (std::size_t other = 1; other < threads; ++other)
        kernels::copy<T, kernels::Block{1, Count}, Write::add>(totals() + Start + i,
                                                               workers_[other]->data() + Start + i);
    });
  }

  template <std::size_t Phase>
  void scale_sums(T factor) {
    for (T& sum : std::span(totals() + plan.totals[Phase].start, plan.totals[Phase].sums)) sum *= factor;
  }

  std::unique_ptr<Workspace<T, plan.workspace_size>> shared_ = std::make_unique<Workspace<T, plan.workspace_size>>();
  std::vector<std::unique_ptr<Memory>> workers_;
  std::vector<Workspace<T, plan.kept_size>> kept_;
  std::vector<T> of_ranks_;
  AmongRanks<G, Asked> among_ranks_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
