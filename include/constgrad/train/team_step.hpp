// `train_step` on a team.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "constgrad/autograd/any_rows.hpp"
#include "constgrad/ops/dropout.hpp"
#include "constgrad/optim/train_step.hpp"
#include "constgrad/run/on_team.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

namespace detail {

/// A team's threads as the crew of an optimizer's step.
template <class Team, class T, std::size_t Size>
struct ThreadCrew {
  const Team& team;
  std::span<T> sums;  // One for each thread.

  T sum(auto job) const {
    team.run(sums.size(), [&](std::size_t thread)
                              CONSTGRAD_FLATTEN { sums[thread] = job(Share<1024>::of(thread, sums.size(), Size)); });
    return std::accumulate(sums.begin(), sums.end(), T{0});
  }

  void each(auto job) const {
    sum([&](auto share) CONSTGRAD_LAMBDA { return job(share), T{0}; });
  }

  static void once(auto job) { job(); }
};

/// A training step whose tiles a team shares. `Trace` is the loss on the rows that the caller has.
template <class Trace, class M, class G, bool HasManyRows>
class TeamStep {
  using T = typename Trace::Number;
  using End = StepEnd<Trace, M>;

 public:
  /// `frame_at(results, thread, window, reads)` is as for `OnTeam`, with the addresses of the results.
  template <class Team, class O, class FrameAt>
  LossResults<Trace> operator()(Team& team, M& model, O& optimizer, const TeamBatch& batch, FrameAt frame_at) {
    LossResults<Trace> results{};
    const auto addresses = End::addresses(results, updates_.data());
    sums_.resize(executor_.run(team, batch, [&](std::size_t thread, const RowWindow& window, OperandSet reads) {
      return frame_at(addresses, thread, window, reads);
    }));
    if constexpr (Trace::returns_tuple) {
      // Each rank has written the rows of its own tiles, and left zeros for the others.
      if (batch.is_on_every_rank) gather_rows(team, addresses, typename Trace::Shapes{});
    }
    T& loss = detail::loss_in(results);
    loss = End::take(model, optimizer, executor_.template gradients<tensor_count<M>>().data(), loss, updates_.data(),
                     ThreadCrew<Team, T, flat_layout<M>.size>{team, sums_});
    return results;
  }

 private:
  template <class... Shapes>
  static void gather_rows(const auto& team, const typename End::Results& addresses, List<Shapes...> /*results*/) {
    constexpr std::size_t sizes[]{Shapes::size...};
    for (std::size_t i = 0; i < sizeof...(Shapes); ++i) {
      if (G::has_rows(i)) team.sum(std::span(addresses[i], sizes[i]));
    }
  }

  OnTeam<G, GradientsOf<false, 0>, HasManyRows> executor_;
  Workspace<T, End::updates_size> updates_;
  std::vector<T> sums_;
};

/// Whether work of this size is worth sharing. Ranks always share it.
template <class Team, class Trace, std::size_t Batch>
inline constexpr bool is_shared =
    Team::has_ranks || (Team::has_threads && Batch > 1 && 3 * Trace::graph.multiply_adds() >= 2 * work_for_a_thread);

/// Whether a team has taken a step with an optimizer of this type.
template <class O>
struct Stepped {
  bool ever = false;
};

/// A dropout key becomes the first rank's.
template <class X>
decltype(auto) as_on_first_rank([[maybe_unused]] const AnyTeam auto& team, const X& x) {
  if constexpr (is_key<X>) {
    DropoutKey key(x);
    detail::broadcast_each(team, key);
    return key;
  } else {
    return (x);
  }
}

template <class Trace, class Rows, std::size_t Batch, class Team, class M, class O, class... X>
auto shared_step(Team& team, M& model, O& optimizer, const X&... x) {
  const TeamBatch batch{.all = {.rows = Batch}, .is_on_every_rank = team.has_same_batch(), .may_differ = true};
  if constexpr (Team::has_ranks) {
    // Ranks may differ in the type of this step, but not in that of the optimizer.
    const bool first = !std::exchange(team.template memory<Stepped<O>>().ever, true);
    if (first || optimizer.steps() + optimizer.skipped_steps() == 0) detail::broadcast_each(team, model, optimizer);
  }
  constexpr std::size_t rows = kernels::smaller(detail::rows_for_team<Rows>(), Batch);
  using G = Tiled<Rows, rows, Batch % rows == 0 ? TileKind::exact : TileKind::overlapping>;
  return team.template memory<TeamStep<Trace, M, G, (Batch > many_rows)>>()(
      team, model, optimizer, batch,
      [&](auto results, std::size_t /*thread*/, const RowWindow& window, OperandSet /*reads*/) {
        auto frame = detail::frame_for<typename Trace::Number>(nullptr, results, model, x...);
        frame.tiles.input_row = window.first;
        return frame;
      });
}

/// Adds the checks of a team to those of a step. Work that stays on one thread is checked too, so that a loss does not
/// stop compiling when its model grows.
template <class Team, class Trace, class Family, std::size_t Batch, bool AnyCount = Team::has_ranks>
constexpr auto checked_team() {
  if constexpr (!Valid<Trace> || !(Team::has_ranks || (Team::has_threads && Batch > 1))) {
    return Trace{};
  } else if constexpr (!Splits<SplitOf<Family, Batch, AnyCount>>) {
    return constgrad::reject<SplitOf<Family, Batch, AnyCount>>();
  } else {
    return Trace{};
  }
}

}  // namespace detail

/// The same step as without a team, to rounding. Every tensor but a dropout key is split along its first axis, and a
/// loss that may mix those rows otherwise than by sums and maxima does not compile.
template <AnyTeam Team, Function Loss, Model M, AnyOptimizer O, Argument... X>
auto train_step([[maybe_unused]] Team& team, [[maybe_unused]] Loss loss, [[maybe_unused]] M& model,
                [[maybe_unused]] O& optimizer, [[maybe_unused]] const X&... arguments) {
  constexpr std::size_t batch = std::max({std::size_t{0}, detail::row_count<X>...});
  if constexpr (batch == 0 || ((detail::row_count<X> != 0 && detail::row_count<X> != batch) || ...)) {
    mistake::SplitRows<given<detail::row_count<X>...>>::report();
    return 0.0F;
  } else {
    using Family = detail::FamilyOf<Loss, M, X...>;
    using Checked = decltype(detail::checked_step<detail::LossOf<Loss, M, X...>, M, O>());
    using Trace = decltype(detail::checked_team<Team, Checked, Family, batch>());
    if constexpr (!detail::Valid<Trace>) {
      return detail::LossResults<Checked>{};
    } else if constexpr (!detail::is_shared<Team, Trace, batch>) {
      return constgrad::train_step(team.template memory<TrainingWorkspace<Loss, M, X...>>(), loss, model, optimizer,
                                   arguments...);
    } else if constexpr (!detail::result_fits_stack<detail::further_result_bytes<Trace>>) {
      return detail::LossResults<Trace>{};
    } else {
      // A list, so that the ranks exchange their keys in order.
      const std::tuple<decltype(detail::as_on_first_rank(team, arguments))...> shared{
          detail::as_on_first_rank(team, arguments)...};
      return std::apply(
          [&](const auto&... x) {
            return detail::shared_step<Trace, detail::SplitOf<Family, batch, Team::has_ranks>, batch>(team, model,
                                                                                                      optimizer, x...);
          },
          shared);
    }
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
