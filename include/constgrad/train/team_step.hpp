// `train_step` on a team.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <utility>

#include "constgrad/optim/train_step.hpp"
#include "constgrad/train/split_step.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

template <class X>
using ColumnOf = decltype(detail::column_of(std::declval<X>(), 0));

template <class O>
struct Stepped {
  bool ever = false;
};

template <std::size_t Batch, class Loss, class M, class... Columns>
struct TeamStep {
  static constexpr std::size_t rows = shard_size<Batch, Loss, M, Columns...>;
  SplitStep<rows, Batch % rows, Loss, M, Columns...> shards;
  std::array<std::size_t, Batch> all_rows{};

  TeamStep() { std::iota(all_rows.begin(), all_rows.end(), std::size_t{0}); }

  template <class O>
  double operator()(AnyTeam auto& team, M& model, O& optimizer, const Columns&... columns) {
    // Ranks may differ in the type of this step, but not in that of the optimizer.
    const bool first = !std::exchange(team.template memory<Stepped<O>>().ever, true);
    if (first || optimizer.steps() + optimizer.skipped_steps() == 0) detail::broadcast_each(team, model, optimizer);
    return shards
        .template step<rows, Batch % rows>(team, model, optimizer, {all_rows, team.has_same_batch(), false}, columns...)
        .loss;
  }
};

}  // namespace detail

/// The same step as without a team, to rounding. Every tensor but a dropout key is split along its first axis, so the
/// loss must be the mean or the sum of its rows' losses; otherwise it throws `std::invalid_argument`.
template <AnyTeam Team, Function Loss, Model M, AnyOptimizer O, Argument... X>
auto train_step([[maybe_unused]] Team& team, [[maybe_unused]] Loss loss, [[maybe_unused]] M& model,
                [[maybe_unused]] O& optimizer, [[maybe_unused]] const X&... arguments) {
  using namespace detail;  // NOLINT(google-build-using-namespace)
  constexpr std::size_t batch = std::max({std::size_t{0}, row_count<X>...});
  if constexpr (batch == 0 || ((row_count<X> != 0 && row_count<X> != batch) || ...)) {
    mistake::SplitRows<given<row_count<X>...>>::report();
    return 0.0F;
  } else if constexpr (!Valid<decltype(checked_optimizer<ShardTrace<1, Loss, M, ColumnOf<X>...>, M, O>())>) {
    return 0.0F;
  } else if constexpr (!splits<Team, batch, Loss, M, ColumnOf<X>...>) {
    return constgrad::train_step(team.template memory<TrainingWorkspace<Loss, M, X...>>(), loss, model, optimizer,
                                 arguments...);
  } else {
    auto& step = team.template memory<TeamStep<batch, Loss, M, ColumnOf<X>...>>();
    const std::size_t rank = team.has_same_batch() ? 0 : team.rank();
    return static_cast<NumberOrFloat<M>>(step(team, model, optimizer, detail::column_of(arguments, rank)...));
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
