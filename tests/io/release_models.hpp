// The models and runs whose files release 0.1.0 saved in fixtures/release_0_1_0. This also compiles with that release.
#pragma once

#include <array>
#include <constgrad/constgrad.hpp>
#include <constgrad/int8/quantize.hpp>
#include <constgrad/train/fit.hpp>
#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace release {

namespace cg = constgrad;
using Numbers = std::vector<double>;
using Results = std::map<std::string, Numbers>;

/// Multiples of 1/64 in [-1, 1), which are the same with every compiler.
template <class T, std::size_t... Sizes>
constexpr cg::Tensor<T, Sizes...> sample(std::uint64_t seed) {
  cg::Random random{seed};
  cg::Tensor<T, Sizes...> x;
  for (T& number : x) number = (static_cast<T>(random.below(128)) / 64) - 1;
  return x;
}

/// Gives every number a value of its own. Buffers are positive, since some are variances.
template <class M>
M filled() {
  M model;
  cg::Random random{1};
  cg::for_each_tensor(model, [&]<class P>(auto /*name*/, P& tensor, cg::Role role) {
    for (std::size_t i = 0; i < P::size(); ++i) {
      const auto number = static_cast<typename P::value_type>(random.below(128)) / 64;
      tensor.at(i) = role == cg::Role::buffer ? number + 1 : number - 1;
    }
  });
  return model;
}

Numbers listed(const auto& tensor) { return {tensor.begin(), tensor.end()}; }

Numbers weights_of(const auto& model) {
  Numbers numbers;
  cg::for_each_tensor(model, [&](auto /*name*/, const auto& tensor, auto /*role*/) {
    for (std::size_t i = 0; i < tensor.size(); ++i) numbers.push_back(static_cast<double>(tensor.at(i)));
  });
  return numbers;
}

/// A user's layer, with each kind of tensor and a setting.
struct Custom : cg::Module<Custom> {
  BOOST_HANA_DEFINE_STRUCT(Custom, (cg::WeightMatrix<float, 4, 4>, matrix), (cg::Parameter<float>, gain),
                           (cg::Buffer<float, 4>, shift), (cg::Frozen<cg::Parameter<float, 4>>, scale),
                           (std::array<cg::Linear<4, 4>, 2>, blocks));
  static constexpr std::array settings{cg::Setting{"order", 3}};
  [[nodiscard]] constexpr auto forward(const auto& x) const {
    return blocks[1](blocks[0]((cg::linear(x, matrix) * gain * scale) + shift));
  }
};

struct Layers {
  using Dense = cg::Sequential<cg::Standardize<4>, cg::Layer<4, 17, cg::Tanh>, cg::Dropout<10>, cg::LinearNoBias<17, 4>,
                               cg::Frozen<cg::Linear<4, 4>>, cg::Neuron<4, cg::Sigmoid>>;
  using Norms = cg::Sequential<cg::LayerNorm<4>, cg::FixedBatchNorm<4>, cg::RMSNorm<4>, cg::LayerNorm<4, float, -2>>;
  using Activations = cg::Sequential<cg::LeakyReLU, cg::ELU, cg::GELU, cg::GELUTanh, cg::SiLU, cg::Identity, cg::Tanh,
                                     cg::Softplus, cg::ReLU, cg::Sigmoid, cg::Softmax, cg::LogSoftmax>;
  using Strided = cg::Conv1d<2, 2, 2, cg::Conv1dOptions{.stride = 2, .padding = 1}>;
  using Causal = cg::Conv1d<2, 2, 2, cg::Conv1dOptions{.dilation = 2, .causal = true}>;
  BOOST_HANA_DEFINE_STRUCT(Layers, (Dense, dense), (cg::MLP<4, 3, 2>, mlp), (Norms, norms), (Activations, activations),
                           (Custom, custom), (cg::Embedding<5, 4>, embedding), (cg::SinusoidalPositions<4>, positions),
                           (cg::RNN<4, 2>, rnn), (cg::GRU<4, 2>, gru), (cg::LSTM<4, 2, 2>, lstm), (Strided, strided),
                           (Causal, causal), (cg::Bigram<5>, bigram));
};

struct Tied : cg::GPTOptions {
  static constexpr bool tied_head = true;
};

/// The last four hold every kind of transformer layer and stack.
struct Transformers {
  BOOST_HANA_DEFINE_STRUCT(Transformers, (cg::MultiheadAttention<4, 2>, multihead), (cg::SelfAttention<4, 2>, self),
                           (cg::GPT<5, 3, 4, 2, 1>, gpt), (cg::GPT<5, 3, 4, 2, 1, Tied>, tied),
                           (cg::MaskedLanguageModel<cg::BERT<5, 3, 4, 2, 4, 1>>, masked),
                           (cg::Translator<5, 5, 3, 4, 2, 4, 1>, translator),
                           (cg::Transformer<4, 2, 4, 1, 1>, transformer));
};

using Doubles = cg::Sequential<cg::Linear<4, 3, double>, cg::GELU, cg::LayerNorm<3, double>>;
using ForInt8 =
    cg::Sequential<cg::Standardize<4>, cg::Linear<4, 3>, cg::ReLU, cg::Linear<3, 3>, cg::Tanh, cg::Linear<3, 2>>;

inline constexpr auto x = sample<float, 2, 4>(2);
inline constexpr cg::Tensor<int, 3> tokens{4, 0, 2};

inline Results outputs_of(const Layers& all) {
  return {{"dense", listed(all.dense(x))},
          {"mlp", listed(all.mlp(x))},
          {"norms", listed(all.norms(x))},
          {"activations", listed(all.activations(x))},
          {"custom", listed(all.custom(x))},
          {"embedding", listed(all.embedding(tokens))},
          {"positions", listed(all.positions(tokens))},
          {"rnn", listed(all.rnn(x))},
          {"gru", listed(all.gru(x))},
          {"lstm", listed(all.lstm(x))},
          {"strided", listed(all.strided(x))},
          {"causal", listed(all.causal(x))},
          {"bigram", listed(all.bigram(tokens))}};
}

inline Results outputs_of(const Transformers& all) {
  return {{"multihead", listed(all.multihead(x))},
          {"self", listed(all.self(x))},
          {"gpt", listed(all.gpt(tokens))},
          {"tied", listed(all.tied(tokens))},
          {"masked", listed(all.masked(tokens))},
          {"translator", listed(all.translator(tokens, tokens))},
          {"transformer", listed(all.transformer(x, sample<float, 2, 4>(3)))}};
}

inline Results outputs_of(const Doubles& net) { return {{"doubles", listed(net(sample<double, 2, 4>(2)))}}; }
inline Results outputs_of(const cg::Quantized<ForInt8>& net) { return {{"int8", listed(net(cg::view<4>(x.data())))}}; }

// Training has no dropout here, since its masks may change between releases.
using Trained = cg::Sequential<cg::Frozen<cg::Linear<2, 3>>, cg::Tanh, cg::Linear<3, 2>>;
inline constexpr auto loss = [](const auto& net, auto inputs, auto targets) { return cg::mse(net(inputs), targets); };
inline constexpr auto inputs = sample<float, 10, 2>(4);
inline constexpr auto targets = sample<float, 10, 2>(5);
inline constexpr auto held_out = sample<float, 10, 2>(6);

void take_steps(Trained& net, auto& optimizer) {
  for (int step = 0; step < 3; ++step) cg::train_step(loss, net, optimizer, inputs, targets);
}

/// A run that stops early.
inline cg::History fit(Trained& net, std::size_t epochs, const std::filesystem::path& checkpoint) {
  cg::Adam optimizer{net, {.learning_rate = 0.2F}};
  return cg::fit<4>(loss, net, optimizer, cg::Dataset{cg::rows<2>(inputs), cg::rows<2>(targets)},
                    cg::Dataset{cg::rows<2>(inputs), cg::rows<2>(held_out)},
                    {.epochs = epochs, .seed = 3, .patience = 4, .checkpoint = checkpoint, .progress = nullptr});
}

}  // namespace release
