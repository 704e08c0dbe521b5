// Scaled dot-product attention, with masks.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/nn/extras.hpp"
#include "constgrad/ops/attention.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

template <std::size_t Width, std::size_t Heads>
inline constexpr bool heads_divide = decltype(require<(Heads > 0 && Width % (Heads == 0 ? 1 : Heads) == 0),
                                                      mistake::Heads<width<Width>, heads<Heads>>>())::value;

template <class Sequence>
using PositionsOf = Spliced<ShapeOf<Sequence>, ShapeOf<Sequence>::rank - 1, ShapeOf<Sequence>::rank>;

/// Where the keys come from: the queries' own sequence, a memory, or an argument that may be either.
enum class Keys : unsigned char { own, memory, either };

/// Which of the extras describe the keys. Beside `causal` or `memory_padding`, the `padding` of a cross-attention is
/// that of its queries, as a decoder hands it down.
template <Keys From, class... Extras>
struct KeyMasks {
  static constexpr bool causal = has_extra<Causal, Extras...> && From != Keys::memory;

  using Segments =
      std::conditional_t<From == Keys::memory || (From == Keys::either && has_extra<tag::MemorySegments, Extras...>),
                         tag::MemorySegments, tag::Segments>;
  using Padding = std::conditional_t<(From != Keys::own && has_extra<tag::MemoryPadding, Extras...>) ||
                                         (From == Keys::memory && has_extra<Causal, Extras...>),
                                     tag::MemoryPadding, tag::Padding>;

  /// A query sees the keys of its own group. Equal segment ids make a group.
  template <class Ids = tag::Segments>
  static constexpr auto groups([[maybe_unused]] const Extras&... extras) {
    if constexpr (has_extra<Segments, Extras...>) {
      return constgrad::apply<op::FirstMatch>(detail::extra<Ids>(extras...), detail::extra<Segments>(extras...));
    } else {
      return 0;
    }
  }

  /// Padding is in group -1, which no query belongs to.
  static constexpr auto key_groups(const Extras&... extras) {
    if constexpr (has_extra<Padding, Extras...>) {
      return constgrad::where(detail::extra<Padding>(extras...), -1, groups<Segments>(extras...));
    } else {
      return groups<Segments>(extras...);
    }
  }

  /// Keys, values or a memory with zeros for the padding, so that a NaN there reaches no gradient. `attend` reports a
  /// mask that does not fit.
  template <class X>
  static constexpr auto cleared(const X& x, [[maybe_unused]] const Extras&... extras) {
    if constexpr (((std::is_same_v<TagOf<Extras>, Padding> &&
                    std::is_same_v<Appended<ShapeOf<Extras>, width_of<X>>, ShapeOf<X>>) ||
                   ...)) {
      return constgrad::where(constgrad::reshape(detail::extra<Padding>(extras...), Appended<PositionsOf<X>, 1>{}), 0,
                              x);
    } else {
      return x;
    }
  }
};

template <Keys From, class Q, class K, class V, class... Extras>
constexpr auto checked_attention() {
  using Masks = KeyMasks<From, Extras...>;
  if constexpr (ShapeOf<Q>::rank < 2 || ShapeOf<K>::rank != ShapeOf<Q>::rank || ShapeOf<V>::rank != ShapeOf<Q>::rank) {
    return reject<
        mistake::AttentionShapes<typename ShapeOf<Q>::template as<given>, typename ShapeOf<K>::template as<given>>, Q,
        K, V>();
  } else if constexpr (!std::is_same_v<Replaced<PositionsOf<Q>, -1>, Replaced<PositionsOf<K>, -1>> ||
                       !std::is_same_v<PositionsOf<K>, PositionsOf<V>>) {
    return reject<
        mistake::AttentionShapes<typename ShapeOf<Q>::template as<given>, typename ShapeOf<K>::template as<given>,
                                 typename ShapeOf<V>::template as<given>>,
        Q, K, V>();
  } else if constexpr (!Valid<decltype(detail::checked_extras<Q, Extras...>())>) {
    return detail::checked_extras<Q, Extras...>();
  } else if constexpr (has_extra<typename Masks::Segments, Extras...> && !has_extra<tag::Segments, Extras...>) {
    return constgrad::reject<mistake::MemorySegments<given_type<Extras>...>, Q>();
  } else if constexpr (!Valid<
                           decltype(detail::checked_mask<K, PositionsOf<K>, typename Masks::Padding, Extras...>())>) {
    return detail::checked_mask<K, PositionsOf<K>, typename Masks::Padding, Extras...>();
  } else if constexpr (!Valid<
                           decltype(detail::checked_mask<K, PositionsOf<K>, typename Masks::Segments, Extras...>())>) {
    return detail::checked_mask<K, PositionsOf<K>, typename Masks::Segments, Extras...>();
  } else {
    return detail::checked_mask<Q, PositionsOf<Q>, tag::Segments, Extras...>();
  }
}

template <std::size_t Heads, op::AttentionColumns Columns, Keys From, unsigned Percent, class Q, class K, class V,
          class... Extras>
constexpr auto attend([[maybe_unused]] const Q& q, [[maybe_unused]] const K& k, [[maybe_unused]] const V& v,
                      [[maybe_unused]] const Extras&... extras) {
  using Masks = KeyMasks<From, Extras...>;
  if constexpr (!Valid<decltype(detail::checked_attention<From, Q, K, V, Extras...>())>) {
    return detail::checked_attention<From, Q, K, V, Extras...>();
  } else {
    if (Tape* const tape = detail::first_tape(q, k, v)) {
      detail::note_attention(*detail::audited(tape), extras...);
      if (Masks::causal) tape->note_read(MaskWatch::causal);
    }
    using Op = op::Attention<Heads, Masks::causal, Columns>;
    const auto query_groups = Masks::groups(extras...);
    const auto key_groups = Masks::key_groups(extras...);
    if constexpr (Percent > 0 && has_extra<tag::Key, Extras...>) {
      return constgrad::apply<Op>(q, k, v, query_groups, key_groups, detail::extra<tag::Key>(extras...),
                                  Percent / 100.0, detail::dropout_use(q, k, v));
    } else {
      if (Percent > 0) detail::note_keyless_dropout(q, k, v);
      return constgrad::apply<Op>(q, k, v, query_groups, key_groups, 0, 0, 0);
    }
  }
}

/// What `cg::attention` takes. Something that is no extra at all passes here, because `attend` has the error for it.
template <class X>
concept ForBareAttention = !Extra<X> || has_extra<TagOf<X>, Causal, tag::Nothing> ||
                           std::is_same_v<TagOf<X>, tag::Padding> || std::is_same_v<TagOf<X>, tag::Segments>;

template <std::size_t Heads, bool WithWeights>
struct AttentionOf {
  template <class Q, class K, class V, class... Extras>
  constexpr auto operator()([[maybe_unused]] const Q& q, [[maybe_unused]] const K& k, [[maybe_unused]] const V& v,
                            [[maybe_unused]] const Extras&... extras) const {
    if constexpr (!(ForBareAttention<Extras> && ...)) {
      return reject<mistake::BareAttention<given_type<Extras>...>, Q>();
    } else if constexpr (width_of<Q> != width_of<K>) {
      return reject<
          mistake::AttentionShapes<typename ShapeOf<Q>::template as<given>, typename ShapeOf<K>::template as<given>>, Q,
          K, V>();
    } else if constexpr (!heads_divide<width_of<Q>, Heads> || !heads_divide<width_of<V>, Heads>) {
      return Invalid{};
    } else {
      using Masks = KeyMasks<Keys::own, Extras...>;
      const auto keys = Masks::cleared(k, extras...);
      const auto y = detail::attend<Heads, op::AttentionColumns{width_of<Q>, width_of<V>}, Keys::own, 0>(
          q, keys, Masks::cleared(v, extras...), extras...);
      if constexpr (WithWeights && Valid<std::remove_const_t<decltype(y)>>) {
        return std::tuple{y, detail::attention_weights<Heads, Masks::causal>(q, keys, Masks::groups(extras...),
                                                                             Masks::key_groups(extras...))};
      } else {
        return y;
      }
    }
  }
};

}  // namespace detail

/// softmax(q k^T / sqrt(depth)) v on each of `Heads` slices of the width: [..., Queries, Width], [..., Keys, Width],
/// [..., Keys, Values] -> [..., Queries, Values]. Masks are `causal`, `padding` and `segments`. A query that sees no
/// key gives zeros.
template <std::size_t Heads = 1>
constexpr auto attention(const TensorLike auto& q, const TensorLike auto& k, const TensorLike auto& v,
                         const auto&... masks) {
  return detail::call(detail::AttentionOf<Heads, false>{}, q, k, v, masks...);
}

/// A tuple of the same, and the weights [..., Heads, Queries, Keys].
template <std::size_t Heads = 1>
constexpr auto attention_with_weights(const TensorLike auto& q, const TensorLike auto& k, const TensorLike auto& v,
                                      const auto&... masks) {
  return detail::call(detail::AttentionOf<Heads, true>{}, q, k, v, masks...);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
