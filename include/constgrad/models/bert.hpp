// An encoder-only transformer, and training it to fill in masked tokens.
#pragma once

#include <cstddef>

#include "constgrad/core/random.hpp"
#include "constgrad/nn/embedding.hpp"
#include "constgrad/nn/losses.hpp"
#include "constgrad/nn/transformer.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

struct BERTOptions : TransformerOptions {
  using Activation = GELU;
  static constexpr int epsilon_exponent = -12;
  static constexpr bool separate_projections = true;
};

namespace tag {
struct TokenTypes {};
}  // namespace tag

/// [..., Length]: 0 in the first sentence of a pair, and 1 in the second.
constexpr auto token_types(const TensorLike auto& types) { return detail::tagged<tag::TokenTypes>(types); }

namespace detail {

/// The tokens' types, or 0. A batch may share one row of them.
template <class Tokens, class... Extras>
constexpr auto types_of(const Tokens& /*tokens*/, const Extras&... extras) {
  using Types = decltype(detail::extra<tag::TokenTypes>(extras...));
  if constexpr (has_extra<tag::TokenTypes, Extras...> &&
                (width_of<Types> != width_of<Tokens> ||
                 !std::is_same_v<decltype(detail::broadcast(ShapeOf<Tokens>{}, ShapeOf<Types>{})), ShapeOf<Tokens>>)) {
    return detail::checked_mask<Tokens, ShapeOf<Tokens>, tag::TokenTypes, Extras...>();
  } else {
    return detail::extra<tag::TokenTypes>(extras...);
  }
}

}  // namespace detail

/// Tokens [..., Length] -> [..., Length, Width]. Extras: `padding`, `segments`, `token_types`, a dropout key.
template <std::size_t Vocabulary, std::size_t Context, std::size_t Width, std::size_t Heads, std::size_t Hidden,
          std::size_t LayerCount, AnyTransformerOptions Options = BERTOptions>
struct BERT : Module<BERT<Vocabulary, Context, Width, Heads, Hidden, LayerCount, Options>> {
  using T = typename Options::Number;
  using Block = TransformerEncoderLayer<Width, Heads, Hidden, Options>;
  using Norm = typename Block::Norm;
  BOOST_HANA_DEFINE_STRUCT(BERT, (Embedding<Vocabulary, Width, T>, word_embeddings),
                           (Embedding<Context, Width, T>, position_embeddings),
                           (Embedding<2, Width, T>, token_type_embeddings), (Norm, norm),
                           (TransformerEncoder<Block, LayerCount>, encoder));
  static constexpr std::size_t vocabulary = Vocabulary;
  static constexpr std::size_t width = Width;

  template <class... Extras>
  [[nodiscard]] constexpr auto forward(const auto& input, const Extras&... extras) const {
    const auto tokens = detail::within_context<Context, Extras...>(input);
    const auto x = word_embeddings(tokens) + position_embeddings(detail::token_positions(tokens, extras...)) +
                   constgrad::embedding(token_type_embeddings.weight, detail::types_of(tokens, extras...));
    return encoder(detail::dropped<Options::dropout_percent>(norm(x), extras...), extras...);
  }

  constexpr void reset_parameters(auto& initializer) {
    initializer.normal(word_embeddings.weight, static_cast<T>(0.02));
    initializer.normal(position_embeddings.weight, static_cast<T>(0.02));
    initializer.normal(token_type_embeddings.weight, static_cast<T>(0.02));
  }
};

/// A `BERT` with a head that scores every token at each position: [..., Length] -> [..., Length, Vocabulary].
template <AnyModule Encoder>
struct MaskedLanguageModel : Module<MaskedLanguageModel<Encoder>> {
  using T = typename Encoder::T;
  BOOST_HANA_DEFINE_STRUCT(MaskedLanguageModel, (Encoder, bert),
                           (Layer<Encoder::width, Encoder::width, GELU, T>, transform), (typename Encoder::Norm, norm),
                           (Parameter<T, Encoder::vocabulary>, bias));

  [[nodiscard]] constexpr auto forward(const auto& tokens, const auto&... extras) const {
    return constgrad::linear(norm(transform(bert(tokens, extras...))), bert.word_embeddings.weight, bias);
  }
  constexpr void reset_parameters(auto& initializer) { initializer.fill(bias, 0); }
};

struct MaskingOptions {
  int mask_token;
  int first_word;  // Tokens below this, such as padding, are never chosen.
  int vocabulary;
  double share = 0.15;
};

template <AnyShape S>
struct MaskedTokens {
  typename S::template of<Tensor, int> inputs;
  typename S::template of<Tensor, int> targets;  // What `cross_entropy` ignores by default, except at chosen positions.
};

/// Chooses positions to predict, as BERT does: of those, 80% show the mask, 10% a random word and 10% their own.
template <Data Tokens>
constexpr MaskedTokens<typename Tokens::Shape> mask_tokens(const Tokens& tokens, const MaskingOptions& masking,
                                                           Random& random) {
  MaskedTokens<typename Tokens::Shape> masked{decltype(masked.inputs)(tokens), {}};
  for (std::size_t i = 0; i < Tokens::size(); ++i) {
    int& token = masked.inputs[i];
    const bool chosen = token >= masking.first_word && random.uniform<double>() < masking.share;
    masked.targets[i] = chosen ? token : static_cast<int>(CrossEntropyOptions{}.ignore_index);
    if (!chosen) continue;
    const auto tenth = random.below(10);
    if (tenth < 8) token = masking.mask_token;
    if (tenth == 8)
      token = masking.first_word +
              static_cast<int>(random.below(static_cast<std::uint64_t>(masking.vocabulary - masking.first_word)));
  }
  return masked;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
