// Scaled dot-product attention, with masks.
#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/nn/extras.hpp"
#include "constgrad/ops/attention.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {
namespace detail {

template <std::size_t Width, std::size_t Heads>
inline constexpr bool heads_divide = decltype(require<(Heads > 0 && Width % (Heads == 0 ? 1 : Heads) == 0),
                                                      mistake::Heads<width<Width>, heads<Heads>>>())::value;

template <class Sequence>
using PositionsOf = Spliced<ShapeOf<Sequence>, ShapeOf<Sequence>::rank - 1, ShapeOf<Sequence>::rank>;

/// Checks the masks for one side of attention. Returns `Invalid`, or true.
template <class Sequence, class Segments, class Padding, class Mask = void, class... Rest>
constexpr auto checked_masks() {
  if constexpr (std::is_void_v<Mask>) {
    return true;
  } else if constexpr (std::is_void_v<TagOf<Mask>>) {
    return reject<mistake::Extras<given_type<Mask>>, Sequence, Mask>();
  } else if constexpr ((std::is_same_v<TagOf<Mask>, Segments> || std::is_same_v<TagOf<Mask>, Padding>) &&
                       !std::is_same_v<ShapeOf<Mask>, PositionsOf<Sequence>>) {
    return reject<mistake::MaskShape<typename PositionsOf<Sequence>::template as<expected>,
                                     typename ShapeOf<Mask>::template as<given>>,
                  Sequence>();
  } else {
    return checked_masks<Sequence, Segments, Padding, Rest...>();
  }
}

/// Which extras describe the keys: those of the memory in cross-attention.
template <bool Cross>
struct KeySide {
  using Segments = std::conditional_t<Cross, tag::MemorySegments, tag::Segments>;
  using Padding = std::conditional_t<Cross, tag::MemoryPadding, tag::Padding>;

  template <class... Extras>
  static constexpr auto query_groups([[maybe_unused]] const Extras&... extras) {
    if constexpr (has_extra<Segments, Extras...>) {
      return extra<tag::Segments>(extras...);
    } else {
      return 0;
    }
  }
};

template <bool Cross, class Q, class K, class V, class... Extras>
constexpr auto checked_attention() {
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
  } else if constexpr (!Valid<decltype(checked_masks<K, typename KeySide<Cross>::Segments,
                                                     typename KeySide<Cross>::Padding, Extras...>())>) {
    return checked_masks<K, typename KeySide<Cross>::Segments, typename KeySide<Cross>::Padding, Extras...>();
  } else {
    return checked_masks<Q, tag::Segments, void, Extras...>();
  }
}

/// In cross-attention `causal` does not apply, and the keys' masks are the memory's.
template <std::size_t Heads, op::AttentionColumns Columns, bool Cross, unsigned Percent, class Q, class K, class V,
          class... Extras>
constexpr auto attend([[maybe_unused]] const Q& q, [[maybe_unused]] const K& k, [[maybe_unused]] const V& v,
                      [[maybe_unused]] const Extras&... extras) {
  using Side = KeySide<Cross>;
  if constexpr (!Valid<decltype(checked_attention<Cross, Q, K, V, Extras...>())>) {
    return checked_attention<Cross, Q, K, V, Extras...>();
  } else {
    using Op = op::Attention<Heads, has_extra<Causal, Extras...> && !Cross, Columns>;
    const auto groups = key_groups<typename Side::Segments, typename Side::Padding>(extras...);
    if constexpr (Percent > 0) {
      return apply<Op>(q, k, v, Side::query_groups(extras...), groups, extra<tag::Key>(extras...), Percent / 100.0,
                       dropout_stream(q, k, v));
    } else {
      return apply<Op>(q, k, v, Side::query_groups(extras...), groups, 0, 0, 0);
    }
  }
}

template <std::size_t Heads, bool WithWeights>
struct AttentionOf {
  template <class Q, class K, class V, class... Extras>
  constexpr auto operator()([[maybe_unused]] const Q& q, [[maybe_unused]] const K& k, [[maybe_unused]] const V& v,
                            [[maybe_unused]] const Extras&... extras) const {
    if constexpr (has_extra<tag::Key, Extras...> || has_extra<tag::MemoryPadding, Extras...> ||
                  has_extra<tag::MemorySegments, Extras...>) {
      return reject<mistake::BareAttention<given_type<Extras>...>, Q>();
    } else if constexpr (width_of<Q> != width_of<K>) {
      return reject<
          mistake::AttentionShapes<typename ShapeOf<Q>::template as<given>, typename ShapeOf<K>::template as<given>>, Q,
          K, V>();
    } else if constexpr (!heads_divide<width_of<Q>, Heads> || !heads_divide<width_of<V>, Heads>) {
      return Invalid{};
    } else {
      const auto y = attend<Heads, op::AttentionColumns{width_of<Q>, width_of<V>}, false, 0>(q, k, v, extras...);
      if constexpr (WithWeights && Valid<std::remove_const_t<decltype(y)>>) {
        return std::tuple{
            y, attention_weights<Heads, has_extra<Causal, Extras...>>(
                   q, k, extra<tag::Segments>(extras...), key_groups<tag::Segments, tag::Padding>(extras...))};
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

}  // namespace constgrad::inline CONSTGRAD_TARGET
