// Steps and losses on chosen rows of a dataset, in a full batch or a shorter one.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/optim/train_step.hpp"
#include "constgrad/train/dataset.hpp"
#include "constgrad/train/split_step.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Gives every loss the same last argument, a dropout key, which the user's loss may or may not take.
template <class Loss, class Arrays>
struct Keyed;
template <class Loss, std::size_t... Array>
struct Keyed<Loss, std::index_sequence<Array...>> {
  template <class M, class... X>
  constexpr auto operator()(const M& model, const X&... x) const {
    if constexpr (Takes<Loss, M, X...>) {
      return Loss{}(model, x...);
    } else if constexpr (Takes<Loss, M, std::tuple_element_t<Array, std::tuple<X...>>...>) {
      detail::first_tape(x...)->key_is_optional = true;
      return Loss{}(model, std::get<Array>(std::tie(x...))...);
    } else {
      return reject<mistake::Arguments<given_type<M>, given_type<std::tuple_element_t<Array, std::tuple<X...>>>...>>();
    }
  }
};

template <class Loss, class... R>
using KeyedFor = Keyed<Loss, std::index_sequence_for<R...>>;

/// A full batch that is not split is a plain `train_step`. Any other goes in shards.
template <std::size_t Batch, class Team, class Loss, class M, class... R>
class Batches {
  using Function = KeyedFor<Loss, R...>;
  static constexpr bool split = splits<Team, Batch, Function, M, R..., KeyColumn>;
  static constexpr std::size_t rows = split ? shard_size<Batch, Function, M, R..., KeyColumn> : Batch;
  static constexpr std::size_t rest = Batch % rows;

 public:
  /// One step. Like `loss`, it returns a loss on the scale of a full batch; NaN if the step was skipped.
  template <class O>
  double step(Team& team, M& model, O& optimizer, const Dataset<R...>& data, Chosen chosen, DropoutKey key) {
    const auto take = [&](const auto&... arrays) {
      if constexpr (!split) {
        if (chosen.size() == Batch) return whole_(model, optimizer, chosen, key, arrays...);
      }
      return as_batch(shards_.template step<split ? rows : 0, rest, 1>(team, model, optimizer, {chosen, true, !split},
                                                                       arrays..., {key}),
                      chosen);
    };
    return std::apply(take, data.arrays());
  }

  /// Over any number of rows, without dropout.
  double loss(Team& team, const M& model, const Dataset<R...>& data, Chosen chosen) {
    const auto evaluate = [&](const R&... arrays) {
      return shards_.template loss<rows, 1>(team, model, {chosen, true, split || chosen.size() % Batch != 0}, arrays...,
                                            {});
    };
    return as_batch(std::apply(evaluate, data.arrays()), chosen);
  }

 private:
  static double as_batch(Combined result, Chosen chosen) {
    return result.sums ? result.loss * Batch / static_cast<double>(chosen.size()) : result.loss;
  }

  /// A class of its own, so that a split batch is never compiled whole.
  struct WholeStep {
    std::tuple<typename R::template Batch<Batch>...> scratch;
    TrainingWorkspace<Function, M, typename R::template Batch<Batch>..., DropoutKey> workspace;

    template <class O>
    double operator()(M& model, O& optimizer, Chosen chosen, DropoutKey key, const R&... arrays) {
      const auto take = [&](auto&... room) {
        return constgrad::train_step(workspace, Function{}, model, optimizer,
                                     arrays.template take<Batch>(room, chosen)..., key);
      };
      return static_cast<double>(std::apply(take, scratch));
    }
  };

  std::conditional_t<split, NoScratch, WholeStep> whole_;
  SplitStep<rows, rest, Function, M, R..., KeyColumn> shards_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
