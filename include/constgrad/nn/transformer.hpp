// The Transformer of "Attention Is All You Need", with PyTorch's names and defaults, batch first.
#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "constgrad/nn/activations.hpp"
#include "constgrad/nn/multihead_attention.hpp"
#include "constgrad/nn/normalization.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// The defaults. To change some, derive from this and declare them again.
struct TransformerOptions {
  using Number = float;
  using Activation = ReLU;
  static constexpr bool norm_first = false;
  static constexpr unsigned dropout_percent = 10;  // Applied only when a call is given a dropout key.
  static constexpr int epsilon_exponent = -5;
  static constexpr bool separate_projections =
      false;  // `SelfAttention` in place of `MultiheadAttention`, in an encoder.
};

struct PreNorm : TransformerOptions {
  static constexpr bool norm_first = true;
};

template <class O>
concept AnyTransformerOptions = std::is_base_of_v<TransformerOptions, O>;

namespace detail {

/// What the two kinds of layer share.
template <std::size_t Width, class Options>
struct Sublayers {
  using T = typename Options::Number;
  using Norm = LayerNorm<Width, T, Options::epsilon_exponent>;
  static constexpr std::array settings{Setting{"norm_first", Options::norm_first}};

  /// x + sublayer(x), normalised before or after.
  template <class X>
  static constexpr auto residual(const X& x, const Norm& norm, auto sublayer, const auto&... extras) {
    if constexpr (Options::norm_first) {
      return constgrad::named(x + detail::dropped<Options::dropout_percent>(sublayer(norm(x)), extras...));
    } else {
      return constgrad::named(norm(x + detail::dropped<Options::dropout_percent>(sublayer(x), extras...)));
    }
  }

  static constexpr auto feed_forward(const auto& x, const auto& layer, const Norm& norm, const auto&... extras) {
    return residual(
        x, norm,
        [&](const auto& h) {
          return layer.linear2(
              detail::dropped<Options::dropout_percent>(typename Options::Activation{}(layer.linear1(h)), extras...));
        },
        extras...);
  }
};

}  // namespace detail

/// [..., Length, Width] -> the same. Extras: `causal`, `padding`, `segments`, a dropout key.
template <std::size_t Width, std::size_t Heads, std::size_t Hidden, AnyTransformerOptions Options = TransformerOptions>
struct TransformerEncoderLayer : Module<TransformerEncoderLayer<Width, Heads, Hidden, Options>> {
  using Parts = detail::Sublayers<Width, Options>;
  using T = typename Options::Number;
  using Norm = typename Parts::Norm;
  using Attention =
      std::conditional_t<Options::separate_projections, SelfAttention<Width, Heads, Options::dropout_percent, T>,
                         MultiheadAttention<Width, Heads, Options::dropout_percent, T>>;
  BOOST_HANA_DEFINE_STRUCT(TransformerEncoderLayer, (Attention, self_attn), (Linear<Width, Hidden, T>, linear1),
                           (Linear<Hidden, Width, T>, linear2), (Norm, norm1), (Norm, norm2));
  using Nonlinearity = typename Options::Activation;
  static constexpr auto settings = Parts::settings;
  static constexpr std::size_t input_width = Width;

  template <class X, class... Extras>
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const X& x, [[maybe_unused]] const Extras&... extras) const {
    if constexpr (detail::width_of<X> != Width) {
      return reject<detail::WidthMistake<Width, X>, X>();
    } else if constexpr (!detail::Valid<decltype(detail::checked_extras<X, Extras...>())>) {
      return detail::checked_extras<X, Extras...>();
    } else {
      const auto attended = Parts::residual(
          constgrad::named(x), norm1, [&](const auto& h) { return self_attn(h, extras...); }, extras...);
      return Parts::feed_forward(attended, *this, norm2, extras...);
    }
  }
};

/// `layer(x, memory, extras...)`. It also takes `memory_padding` and `memory_segments`. As in PyTorch, it is causal
/// only when told.
template <std::size_t Width, std::size_t Heads, std::size_t Hidden, AnyTransformerOptions Options = TransformerOptions>
struct TransformerDecoderLayer : Module<TransformerDecoderLayer<Width, Heads, Hidden, Options>> {
  using Parts = detail::Sublayers<Width, Options>;
  using T = typename Options::Number;
  using Norm = typename Parts::Norm;
  using Attention = MultiheadAttention<Width, Heads, Options::dropout_percent, T>;
  BOOST_HANA_DEFINE_STRUCT(TransformerDecoderLayer, (Attention, self_attn), (Attention, multihead_attn),
                           (Linear<Width, Hidden, T>, linear1), (Linear<Hidden, Width, T>, linear2), (Norm, norm1),
                           (Norm, norm2), (Norm, norm3));
  using Nonlinearity = typename Options::Activation;
  static constexpr auto settings = Parts::settings;

  template <class X, class Memory, class... Extras>
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const X& x, [[maybe_unused]] const Memory& memory,
                                       [[maybe_unused]] const Extras&... extras) const {
    if constexpr (detail::Extra<Memory>) {
      return constgrad::reject<mistake::ForwardArguments<in_module<TransformerDecoderLayer>, given_type<Memory>>, X>();
    } else if constexpr (!detail::Valid<decltype(detail::checked_extras<X, Extras...>())>) {
      return detail::checked_extras<X, Extras...>();
    } else {
      const auto attended = Parts::residual(
          constgrad::named(x), norm1, [&](const auto& h) { return self_attn(h, extras...); }, extras...);
      const auto informed = Parts::residual(
          attended, norm2,
          [&](const auto& h) { return multihead_attn(h, memory, detail::unless<tag::Padding>(extras)...); }, extras...);
      return Parts::feed_forward(informed, *this, norm3, extras...);
    }
  }
};

/// `LayerCount` layers of one type, and a final `Norm` if one is named. Further arguments go to every layer.
template <AnyModule Layer, std::size_t LayerCount, AnyModule Norm = Identity>
struct TransformerStack : Module<TransformerStack<Layer, LayerCount, Norm>> {
  BOOST_HANA_DEFINE_STRUCT(TransformerStack, (std::array<Layer, LayerCount>, layers), (Norm, norm));

  [[nodiscard]] constexpr auto forward(const auto& x, const auto&... others) const {
    auto h = layers[0](x, others...);
    for (std::size_t i = 1; i < LayerCount; ++i) h = layers[i](h, others...);
    return norm(h);
  }
};

template <AnyModule Layer, std::size_t LayerCount, AnyModule Norm = Identity>
using TransformerEncoder = TransformerStack<Layer, LayerCount, Norm>;
template <AnyModule Layer, std::size_t LayerCount, AnyModule Norm = Identity>
using TransformerDecoder = TransformerStack<Layer, LayerCount, Norm>;

/// `model(source, target, extras...)`. The `memory_` masks describe the source, and the others the target.
template <std::size_t Width, std::size_t Heads, std::size_t Hidden, std::size_t EncoderLayers = 6,
          std::size_t DecoderLayers = 6, AnyTransformerOptions Options = TransformerOptions>
struct Transformer : Module<Transformer<Width, Heads, Hidden, EncoderLayers, DecoderLayers, Options>> {
  using Norm = typename detail::Sublayers<Width, Options>::Norm;
  BOOST_HANA_DEFINE_STRUCT(
      Transformer,
      (TransformerEncoder<TransformerEncoderLayer<Width, Heads, Hidden, Options>, EncoderLayers, Norm>, encoder),
      (TransformerDecoder<TransformerDecoderLayer<Width, Heads, Hidden, Options>, DecoderLayers, Norm>, decoder));

  [[nodiscard]] constexpr auto forward(const auto& source, const auto& target, const auto&... extras) const {
    return decoder(target, encoder(source, detail::for_source(extras)...), extras...);
  }

  /// As in PyTorch, every matrix is drawn again by Xavier's scheme.
  constexpr void reset_parameters(auto& initializer) {
    const auto redraw = [&]<class P>([[maybe_unused]] P& tensor) {
      if constexpr (P::rank > 1) initializer.weight(tensor, init::Xavier{});
    };
    detail::scan_tensors(*this, redraw);
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
