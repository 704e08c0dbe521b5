// Language models that predict each next token: tokens [..., Length] -> scores [..., Length, Vocabulary].
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/nn/embedding.hpp"
#include "constgrad/nn/transformer.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// A table of scores for each token's successor.
template <std::size_t Vocabulary, Real T = float>
struct Bigram : Module<Bigram<Vocabulary, T>> {
  BOOST_HANA_DEFINE_STRUCT(Bigram, (Parameter<T, Vocabulary, Vocabulary>, logits));
  static constexpr std::size_t vocabulary = Vocabulary;

  /// It takes a `GPT`'s extras, and needs none of them: each score depends on one token.
  template <class Tokens, detail::Extra... Extras>
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const Tokens& tokens, const Extras&... /*extras*/) const {
    using Positions = ShapeOf<Tokens>;
    if constexpr (!detail::Valid<decltype(detail::checked_mask<Tokens, Positions, tag::Padding, Extras...>())>) {
      return detail::checked_mask<Tokens, Positions, tag::Padding, Extras...>();
    } else if constexpr (!detail::Valid<
                             decltype(detail::checked_mask<Tokens, Positions, tag::Segments, Extras...>())>) {
      return detail::checked_mask<Tokens, Positions, tag::Segments, Extras...>();
    } else {
      return constgrad::embedding(logits, tokens);
    }
  }
  constexpr void reset_parameters(auto& initializer) { initializer.fill(logits, 0); }
};

struct GPTOptions : PreNorm {
  using Activation = GELUTanh;
  static constexpr bool tied_head = false;  // Score with the token embeddings, as GPT-2 does.
};

namespace detail {

template <class Options>
concept TiesHead = Options::tied_head;

}  // namespace detail

/// A decoder-only transformer with learned positions. Extras: `padding`, `segments`, a dropout key.
template <std::size_t Vocabulary, std::size_t Context, std::size_t Width, std::size_t Heads, std::size_t LayerCount,
          AnyTransformerOptions Options = GPTOptions>
struct GPT : Module<GPT<Vocabulary, Context, Width, Heads, LayerCount, Options>> {
  using T = typename Options::Number;
  using Block = TransformerEncoderLayer<Width, Heads, 4 * Width, Options>;
  using Head = std::conditional_t<detail::TiesHead<Options>, Identity, LinearNoBias<Width, Vocabulary, T>>;
  BOOST_HANA_DEFINE_STRUCT(GPT, (Embedding<Vocabulary, Width, T>, wte), (Embedding<Context, Width, T>, wpe),
                           (TransformerEncoder<Block, LayerCount, typename Block::Norm>, transformer), (Head, lm_head));
  static constexpr std::size_t vocabulary = Vocabulary;
  static constexpr std::size_t context = Context;
  using CacheShape = Shape<LayerCount, Context, 2 * Width>;

  template <class... Extras>
  [[nodiscard]] constexpr auto forward(const auto& input, const Extras&... extras) const {
    const auto tokens = detail::within_context<Context, Extras...>(input);
    const auto x = wte(tokens) + wpe(detail::token_positions(tokens, extras...));
    const auto h = transformer(detail::dropped<Options::dropout_percent>(x, extras...), causal, extras...);
    if constexpr (detail::TiesHead<Options>) {
      return constgrad::linear(h, wte.weight);
    } else {
      return lm_head(h);
    }
  }

  /// Small embeddings, as in GPT-2: at unit variance they would drown what the layers add, and saturate a tied head.
  constexpr void reset_parameters(auto& initializer) {
    initializer.normal(wte.weight, static_cast<T>(0.02));
    initializer.normal(wpe.weight, static_cast<T>(0.02));
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
