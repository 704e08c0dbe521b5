// An encoder-decoder transformer from tokens to tokens.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>

#include "constgrad/nn/embedding.hpp"
#include "constgrad/nn/transformer.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// `model(source, target, extras...)`: [..., SourceLength], [..., Length] -> scores for each next target token. It has
/// sinusoidal positions and scores with the target embeddings. `Context` bounds both lengths when decoding.
template <std::size_t SourceVocabulary, std::size_t Vocabulary, std::size_t Context, std::size_t Width,
          std::size_t Heads, std::size_t Hidden, std::size_t LayerCount, AnyTransformerOptions Options = PreNorm>
struct Translator
    : Module<Translator<SourceVocabulary, Vocabulary, Context, Width, Heads, Hidden, LayerCount, Options>> {
  using T = typename Options::Number;
  BOOST_HANA_DEFINE_STRUCT(Translator, (Embedding<SourceVocabulary, Width, T>, source),
                           (Embedding<Vocabulary, Width, T>, target),
                           (Transformer<Width, Heads, Hidden, LayerCount, LayerCount, Options>, transformer));
  static constexpr std::size_t vocabulary = Vocabulary;
  static constexpr std::size_t context = Context;
  using CacheShape = Shape<LayerCount, Context, 2 * Width>;

  [[nodiscard]] constexpr auto forward(const auto& from, const auto& to, const auto&... extras) const {
    return decode(to, encode(from, detail::for_source(extras)...), extras...);
  }

  [[nodiscard]] constexpr auto encode(const auto& tokens, const auto&... extras) const {
    return transformer.encoder(embed(source, tokens, extras...), extras...);
  }
  [[nodiscard]] constexpr auto decode(const auto& tokens, const auto& memory, const auto&... extras) const {
    return constgrad::linear(transformer.decoder(embed(target, tokens, extras...), memory, causal, extras...),
                             target.weight);
  }

  /// What decoding needs of a source: each layer's keys and values, [LayerCount, Length, 2 * Width].
  [[nodiscard]] constexpr auto remember(const auto& tokens, const auto&... extras) const {
    const auto memory = encode(tokens, extras...);
    return std::apply(
        [&](const auto&... layer) { return constgrad::stack(layer.multihead_attn.keys_and_values(memory)...); },
        transformer.decoder.layers);
  }

  constexpr void reset_parameters(auto& initializer) {
    initializer.normal(source.weight, 1 / root);
    initializer.normal(target.weight, 1 / root);
  }

 private:
  static constexpr T root = simd::exact_sqrt(static_cast<T>(Width));

  static constexpr auto embed(const auto& table, const auto& tokens, const auto&... extras) {
    const auto x = (table(tokens) * root) + SinusoidalPositions<Width, T>{}(detail::token_positions(tokens, extras...));
    return detail::dropped<Options::dropout_percent>(x, extras...);
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
