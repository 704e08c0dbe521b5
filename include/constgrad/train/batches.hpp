// Steps and losses on chosen rows of a dataset, in a full batch or a shorter one.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "constgrad/ops/dropout.hpp"
#include "constgrad/train/dataset.hpp"
#include "constgrad/train/team_step.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Row numbers.
using Chosen = std::span<const std::size_t>;

/// Gives every loss the same last argument, a dropout key, which the user's loss may or may not take. Further results
/// of the loss are left out.
template <class Loss, class Arrays>
struct Keyed;

template <class Loss, std::size_t... Array>
struct Keyed<Loss, std::index_sequence<Array...>> {
  template <class M, class... X>
  constexpr auto operator()(const M& model, const X&... x) const {
    if constexpr (Takes<Loss, M, X...>) {
      return OnlyLoss<Loss>{}(model, x...);
    } else if constexpr (Takes<Loss, M, std::tuple_element_t<Array, std::tuple<X...>>...>) {
      detail::audited(detail::first_tape(x...))->key_is_optional = true;
      return OnlyLoss<Loss>{}(model, std::get<Array>(std::tie(x...))...);
    } else {
      return reject<mistake::Arguments<given_type<M>, given_type<std::tuple_element_t<Array, std::tuple<X...>>>...>>();
    }
  }
};

/// What `fit` compiles.
template <std::size_t Batch, class Loss, class M, class... R>
struct BatchLoss {
  using Function = Keyed<Loss, std::index_sequence_for<R...>>;
  using Trace = LossOf<Function, M, typename R::template Batch<Batch>..., DropoutKey>;
  using Family = FamilyOf<Function, M, typename R::template Batch<Batch>..., DropoutKey>;
};

/// Whole batches on the calling thread.
template <std::size_t Batch, class Loss, class M, class... R>
class WholeBatches {
  using Function = typename BatchLoss<Batch, Loss, M, R...>::Function;
  using Trace = typename BatchLoss<Batch, Loss, M, R...>::Trace;

 public:
  template <class O>
  double step(M& model, O& optimizer, const Dataset<R...>& data, Chosen chosen, DropoutKey key) {
    return on_rows(data, chosen, [&](const auto&... x) {
      return constgrad::train_step(workspace_, Function{}, model, optimizer, x..., key);
    });
  }

  /// The mean over the batches, without dropout.
  double loss(const M& model, const Dataset<R...>& data, Chosen chosen) {
    using Room = WorkspaceFor<Trace>;
    const auto workspace = std::make_unique<Room>();
    double total = 0;
    for (std::size_t first = 0; first < chosen.size(); first += Batch) {
      total += on_rows(data, chosen.subspan(first, Batch), [&](const auto&... x) {
        typename Trace::Number value = 0;
        detail::run_forward<Trace>(workspace->data(), std::array{&value}, model, x..., DropoutKey{});
        return value;
      });
    }
    return total * Batch / static_cast<double>(chosen.size());
  }

 private:
  double on_rows(const Dataset<R...>& data, Chosen chosen, auto action) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return static_cast<double>(
          action(std::get<I>(data.arrays()).template take<Batch>(std::get<I>(scratch_), chosen)...));
    }(std::index_sequence_for<R...>{});
  }

  std::tuple<typename R::template Batch<Batch>...> scratch_;
  TrainingWorkspace<Function, M, typename R::template Batch<Batch>..., DropoutKey> workspace_;
};

/// Any number of rows, in tiles of `TileRows` that a team shares.
template <class Trace, class Rows, std::size_t TileRows, class M, class... R>
class TiledBatches {
  using T = typename Trace::Number;
  using G = Tiled<Rows, TileRows, TileKind::overlapping>;
  using Scratch = std::tuple<typename R::template Batch<TileRows>...>;

 public:
  template <class O>
  double step(AnyTeam auto& team, M& model, O& optimizer, const Dataset<R...>& data, Chosen chosen, DropoutKey key) {
    return static_cast<double>(step_(team, model, optimizer, {.all = {.rows = chosen.size()}, .is_on_every_rank = true},
                                     frames(team, model, data, chosen, key)));
  }

  /// The loss of a batch of `rows` whose sums are, row for row, those of the chosen ones. For a mean that is their
  /// loss.
  double loss(AnyTeam auto& team, const M& model, const Dataset<R...>& data, Chosen chosen, DropoutKey key,
              std::size_t rows) {
    T value = 0;
    const auto results = StepEnd<Trace, M>::addresses(value, updates_.data());
    const auto frame_at = frames(team, model, data, chosen, key);
    forward_.run(team, {.all = {.rows = chosen.size()}, .is_on_every_rank = true, .scaled_to = rows},
                 [&](std::size_t thread, const RowWindow& window, OperandSet reads) {
                   return frame_at(results, thread, window, reads);
                 });
    return static_cast<double>(value);
  }

 private:
  auto frames(const AnyTeam auto& team, const M& model, const Dataset<R...>& data, Chosen chosen,
              const DropoutKey& key) {
    scratch_.resize(std::max(scratch_.size(), team.thread_count()));
    return [this, &model, &data, &key, chosen](auto results, std::size_t thread, const RowWindow& window,
                                               OperandSet reads) {
      if (!scratch_[thread]) scratch_[thread] = std::make_unique<Scratch>();
      const Chosen rows = chosen.size() < TileRows ? chosen : chosen.subspan(window.first, TileRows);
      const auto take = [&](std::size_t argument, const auto& array, auto& room) {
        using View = decltype(array.template take<TileRows>(room, rows));
        return detail::contains(reads, argument) ? array.template take<TileRows>(room, rows) : View(room.data());
      };
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return detail::frame_for<T>(nullptr, results, model,
                                    take(1 + I, std::get<I>(data.arrays()), std::get<I>(*scratch_[thread]))..., key);
      }(std::index_sequence_for<R...>{});
    };
  }

  std::vector<std::unique_ptr<Scratch>> scratch_;  // For each thread.
  TeamStep<Trace, M, G, (Rows::map.rows > many_rows)> step_;
  OnTeam<G, Ask<>, true> forward_;
  Workspace<T, StepEnd<Trace, M>::updates_size> updates_;
};

/// A full batch that is not shared is a plain `train_step`. Any other goes in tiles, if the loss allows that.
template <std::size_t Batch, class Team, class Loss, class M, class... R>
class Batches {
  using Trace = typename BatchLoss<Batch, Loss, M, R...>::Trace;
  using Rows = SplitOf<typename BatchLoss<Batch, Loss, M, R...>::Family, Batch, true>;
  static constexpr bool shared = is_shared<Team, Trace, Batch>;

  struct Unused {};

  static constexpr auto choose_tiles() {
    if constexpr (!Splits<Rows>) {
      return std::type_identity<Unused>{};
    } else {
      constexpr std::size_t rows = shared ? detail::rows_for_team<Rows>() : detail::rows_for_cache<Rows>();
      return std::type_identity<TiledBatches<Trace, Rows, rows, M, R...>>{};
    }
  }

 public:
  /// If not, all batches must be whole.
  static constexpr bool takes_any_rows = Splits<Rows>;

  /// One step. Like `loss`, it returns a loss on the scale of a full batch; NaN if the step was skipped.
  template <class O>
  double step(Team& team, M& model, O& optimizer, const Dataset<R...>& data, Chosen chosen, DropoutKey key) {
    if constexpr (!shared) {
      if (!takes_any_rows || chosen.size() == Batch) return whole_.step(model, optimizer, data, chosen, key);
    }
    double loss = 0;
    if constexpr (takes_any_rows) {
      const double scaled = chosen.size() == Batch ? 0 : tiled_.loss(team, model, data, chosen, key, Batch);
      loss = chosen.size() == 1 ? single_.step(model, optimizer, data, chosen, key)
                                : tiled_.step(team, model, optimizer, data, chosen, key);
      if (chosen.size() != Batch && simd::is_finite(loss) && simd::is_finite(scaled)) loss = scaled;
    }
    return loss;
  }

  /// Over any number of rows, without dropout.
  double loss([[maybe_unused]] Team& team, const M& model, const Dataset<R...>& data, Chosen chosen) {
    if constexpr (takes_any_rows) {
      return tiled_.loss(team, model, data, chosen, {}, Batch);
    } else {
      return whole_.loss(model, data, chosen);
    }
  }

 private:
  std::conditional_t<shared, Unused, WholeBatches<Batch, Loss, M, R...>> whole_;
  typename decltype(choose_tiles())::type tiled_;
  // A loss often has a special case for one row, which the graph of a larger batch lacks.
  std::conditional_t<takes_any_rows, WholeBatches<1, Loss, M, R...>, Unused> single_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
