// Attention with learned projections.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "constgrad/nn/attention.hpp"
#include "constgrad/nn/initialize.hpp"
#include "constgrad/nn/linear.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// The extra with which a model runs on one new token. Attention layers read the caches in the order of their calls,
/// and leave the token's keys and values in `fresh`.
template <class Cache, class Memory, class Length, class Fresh>
struct Decoding {
  using tag = constgrad::tag::Decoding;
  Cache cache;
  Length length;
  Memory memory;
  Length memory_length;
  Fresh* fresh;
  std::size_t* calls;  // Of self-attention.
};

/// Self-attention on rows of queries, keys and values side by side.
template <std::size_t Heads, unsigned Percent, class Packed, class... Extras>
constexpr auto attend_packed(const Packed& packed, const Extras&... extras) {
  constexpr std::size_t width = width_of<Packed> / 3;
  if constexpr (has_extra<tag::Decoding, Extras...>) {
    const auto step = detail::extra<tag::Decoding>(extras...);
    step.fresh[*step.calls] = constgrad::slice<-1, width, 3 * width>(packed);
    return constgrad::apply<op::CachedAttention<Heads>>(packed, step.cache, (*step.calls)++, step.length);
  } else {
    return detail::attend<Heads, op::AttentionColumns{width, width, width, 2 * width}, Keys::own, Percent>(
        packed, packed, packed, extras...);
  }
}

template <class X>
concept Sequence = std::is_void_v<TagOf<X>> && (Real<WithoutProbe<ElementOf<X>>> || std::is_same_v<X, Invalid>);

}  // namespace detail

/// PyTorch's `nn.MultiheadAttention` with `batch_first`: [..., Length, Width] -> [..., Length, Width].
/// `layer(x, extras...)` is self-attention, and `layer(x, memory, extras...)` cross-attention, as is
/// `layer(query, key, value, extras...)`. In each, `padding` describes the keys.
template <std::size_t Width, std::size_t Heads, unsigned DropoutPercent = 0, Real T = float>
struct MultiheadAttention : Module<MultiheadAttention<Width, Heads, DropoutPercent, T>> {
  BOOST_HANA_DEFINE_STRUCT(MultiheadAttention, (WeightMatrix<T, 3 * Width, Width>, in_proj_weight),
                           (Parameter<T, 3 * Width>, in_proj_bias), (Linear<Width, Width, T>, out_proj));
  static constexpr std::size_t input_width = Width;
  static constexpr bool attends = true;
  static constexpr unsigned dropout_percent = DropoutPercent;
  static constexpr std::array settings{Setting{"heads", Heads}};
  static constexpr std::size_t heads = detail::heads_divide<Width, Heads> ? Heads : 1;
  static_assert(heads > 0);

  [[nodiscard]] constexpr auto forward(const auto& x, const auto&... extras) const {
    return out_proj(
        detail::attend_packed<heads, DropoutPercent>(constgrad::linear(x, in_proj_weight, in_proj_bias), extras...));
  }

  template <detail::Sequence Memory, class... Extras>
  [[nodiscard]] constexpr auto forward(const auto& x, [[maybe_unused]] const Memory& memory,
                                       const Extras&... extras) const {
    const auto queries = project<0>(x);
    if constexpr (detail::has_extra<tag::Decoding, Extras...>) {
      const auto step = detail::extra<tag::Decoding>(extras...);
      return out_proj(
          constgrad::apply<op::CachedAttention<heads>>(queries, step.memory, *step.calls - 1, step.memory_length));
    } else {
      const auto pairs = keys_and_values(detail::KeyMasks<detail::Keys::memory, Extras...>::cleared(memory, extras...));
      return out_proj(
          detail::attend<heads, op::AttentionColumns{Width, Width, 0, Width}, detail::Keys::memory, DropoutPercent>(
              queries, pairs, pairs, extras...));
    }
  }

  template <detail::Sequence Keys, detail::Sequence Values, class... Extras>
  [[nodiscard]] constexpr auto forward(const auto& x, const Keys& keys, const Values& values,
                                       const Extras&... extras) const {
    using Masks = detail::KeyMasks<detail::Keys::either, Extras...>;
    return out_proj(detail::attend<heads, op::AttentionColumns{Width, Width}, detail::Keys::either, DropoutPercent>(
        project<0>(x), project<1>(Masks::cleared(keys, extras...)), project<2>(Masks::cleared(values, extras...)),
        extras...));
  }

  /// Part 0 gives queries, 1 keys and 2 values.
  template <std::size_t Part>
  [[nodiscard]] constexpr auto project(const auto& x) const {
    return constgrad::linear<Part * Width, Width>(x, in_proj_weight, in_proj_bias);
  }

  /// [..., Length, Width] -> [..., Length, 2 * Width]
  [[nodiscard]] constexpr auto keys_and_values(const auto& memory) const {
    return constgrad::linear<Width, 2 * Width>(memory, in_proj_weight, in_proj_bias);
  }

  constexpr void reset_parameters(auto& initializer) {
    initializer.weight(in_proj_weight, init::Xavier{});
    initializer.fill(in_proj_bias, 0);
    initializer.fill(out_proj.bias, 0);
  }
};

/// Self-attention with a layer each for queries, keys and values, as BERT's files have it.
template <std::size_t Width, std::size_t Heads, unsigned DropoutPercent = 0, Real T = float>
struct SelfAttention : Module<SelfAttention<Width, Heads, DropoutPercent, T>> {
  using Projection = Linear<Width, Width, T>;
  BOOST_HANA_DEFINE_STRUCT(SelfAttention, (Projection, query), (Projection, key), (Projection, value),
                           (Projection, out_proj));
  static constexpr bool attends = true;
  static constexpr unsigned dropout_percent = DropoutPercent;
  static constexpr std::array settings{Setting{"heads", Heads}};
  static constexpr std::size_t heads = detail::heads_divide<Width, Heads> ? Heads : 1;
  static_assert(heads > 0);

  [[nodiscard]] constexpr auto forward(const auto& x, const auto&... extras) const {
    return out_proj(detail::attend<heads, op::AttentionColumns{Width, Width}, detail::Keys::own, DropoutPercent>(
        query(x), key(x), value(x), extras...));
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
