// A loss whose batch is split, with the proof that it can be.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/autograd/gradient.hpp"
#include "constgrad/graph/row_counts.hpp"
#include "constgrad/graph/tile_size.hpp"
#include "constgrad/graph/updates.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A placeholder with `Rows` rows, if it has any.
template <class X, std::size_t Rows>
struct Rebatched {
  using type = X;
};

template <class T, std::size_t First, std::size_t... Sizes, std::size_t Rows>
  requires(!is_key<Value<T, First, Sizes...>>)
struct Rebatched<Value<T, First, Sizes...>, Rows> {
  using type = Value<T, Rows, Sizes...>;
};

template <class Tag, class X, std::size_t Rows>
struct Rebatched<Tagged<Tag, X>, Rows> {
  using type = Tagged<Tag, typename Rebatched<X, Rows>::type>;
};

/// One loss on batches of different sizes. `X` are placeholders.
template <class Loss, class M, class... X>
struct LossFamily {
  using ModelType = M;

  template <std::size_t Rows>
  using Trace = decltype(detail::checked_trace<Loss, M, typename Rebatched<X, Rows>::type...>());
};

template <class Loss, class M, class... Arguments>
using FamilyOf = LossFamily<Loss, M, Placeholder<Arguments>...>;

/// Yields the `WithRows` of a training step, or the mistake that keeps its batch from being split. With `AnyCount`, the
/// graph also takes a number of rows that is known only at run time.
template <class Family, std::size_t Batch, bool AnyCount>
constexpr auto find_split() {
  // One row cannot be told from an axis that broadcasts.
  constexpr std::size_t rows = Batch < 2 ? 2 : Batch;
  using G = Updating<typename Family::template Trace<rows>, typename Family::ModelType>;
  using Fixed = WithRows<G, RowSource::all_arguments>;
  if constexpr (!Fixed::map.splits) {
    return mistake::MixesRows<given_type<typename TreeOf<G::graph.steps[Fixed::map.mixing_step].kernel>::Root>>{};
  } else if constexpr (!AnyCount) {
    return Fixed{};
  } else {
    using Any = WithRows<Simplified<WithRowCounts<G, Family, rows>>, RowSource::all_arguments>;
    return std::conditional_t<detail::takes_any_rows<Any>(), Any, mistake::RowCount<given<Batch>>>{};
  }
}

template <class Family, std::size_t Batch, bool AnyCount>
using SplitOf = decltype(detail::find_split<Family, Batch, AnyCount>());

template <class Split>
concept Splits = !std::is_base_of_v<Mistake, Split>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
