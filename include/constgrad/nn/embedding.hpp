// Vectors for tokens and for their positions.
#pragma once

#include <cstddef>

#include "constgrad/nn/extras.hpp"
#include "constgrad/nn/module.hpp"
#include "constgrad/ops/elementary.hpp"
#include "constgrad/ops/embedding.hpp"
#include "constgrad/ops/reshape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// Integers [...] -> [..., Width]. Indexed by position, it is a table of learned positions.
template <std::size_t Count, std::size_t Width, Real T = float>
struct Embedding : Module<Embedding<Count, Width, T>> {
  BOOST_HANA_DEFINE_STRUCT(Embedding, (Parameter<T, Count, Width>, weight));

  [[nodiscard]] constexpr auto forward(const auto& tokens) const { return constgrad::embedding(weight, tokens); }
  constexpr void reset_parameters(auto& initializer) { initializer.normal(weight); }
};

/// Integer positions [...] -> [..., Width]: sin(p / 10000^(i / Width)) at even i, and the same cosine at i + 1.
template <std::size_t Width, Real T = float>
struct SinusoidalPositions : Module<SinusoidalPositions<Width, T>> {
  template <class Positions>
  [[nodiscard]] constexpr auto forward(const Positions& positions) const {
    Tensor<T, Width> frequencies;
    Tensor<bool, Width> odd;
    const double ratio = constgrad::pow(1e-4, 2.0 / Width);
    double frequency = 1;
    for (std::size_t i = 0; i < Width; ++i) {
      frequencies[i] = static_cast<T>(frequency);
      odd[i] = i % 2 == 1;
      if (odd[i]) frequency *= ratio;
    }
    const auto angles =
        constgrad::reshape(constgrad::cast<T>(positions), detail::Appended<ShapeOf<Positions>, 1>{}) * frequencies;
    return constgrad::where(odd, constgrad::cos(angles), constgrad::sin(angles));
  }
};

namespace detail {

/// The position of each token: from the start of its segment, or after the cache when decoding.
template <class Tokens, class... Extras>
constexpr auto token_positions([[maybe_unused]] const Tokens& tokens, [[maybe_unused]] const Extras&... extras) {
  if constexpr (has_extra<tag::Decoding, Extras...>) {
    return constgrad::reshape<1>(detail::extra<tag::Decoding>(extras...).length);
  } else if constexpr (has_extra<tag::Segments, Extras...>) {
    return constgrad::positions_in_segments(detail::extra<tag::Segments>(extras...));
  } else {
    return constgrad::positions(tokens);
  }
}

/// The tokens, unless they outnumber a table of `Context` positions. Packed sequences are checked as they run.
template <std::size_t Context, class... Extras, class Tokens>
constexpr auto within_context([[maybe_unused]] const Tokens& tokens) {
  if constexpr (width_of<Tokens> > Context && !has_extra<tag::Segments, Extras...>) {
    return reject<mistake::SequenceLength<limit<Context>, given<width_of<Tokens>>>, Tokens>();
  } else {
    return tokens;
  }
}

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
