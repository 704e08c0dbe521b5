// Outputs and gradients of whole layers against PyTorch's, in double.
#include <constgrad/io/safetensors.hpp>

#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

template <class M, class X, class Y>
struct Case {
  using Input = typename X::template of<cg::Buffer, double>;
  using Output = typename Y::template of<cg::Buffer, double>;
  BOOST_HANA_DEFINE_STRUCT(Case, (M, model), (M, gradient), (Input, x), (Input, dx), (Output, y), (Output, seed));
};

template <class F>
struct Seeded {
  constexpr auto operator()(const auto& model, auto x, auto seed) const { return cg::sum(F{}(model, x) * seed); }
};

template <class M, class X, class F>
void check_case(const std::string& file, const std::string& name, F run) {
  INFO(name);
  Case<M, X, cg::OutputShape<F, M, typename X::template of<cg::Tensor, double>>> expected;
  const cg::LoadReport report = cg::load(expected, from_pytorch(file),
                                         {.rename = {{name + ".model", "model"},
                                                     {name + ".gradient", "gradient"},
                                                     {name + ".x", "x"},
                                                     {name + ".dx", "dx"},
                                                     {name + ".y", "y"},
                                                     {name + ".seed", "seed"}},
                                          .partial = true});
  CHECK(report.missing.empty());
  CHECK(std::count_if(report.unexpected.begin(), report.unexpected.end(),
                      [&](const std::string& key) { return key.starts_with(name + ".model"); }) == 0);
  CHECK(gap(cg::evaluate(run, expected.model, expected.x.tensor()), expected.y.tensor()) < 1e-12);
  const auto [value, gradient, dx] =
      cg::value_and_grad<0, 1>(Seeded<F>{}, expected.model, expected.x.tensor(), expected.seed.tensor());
  CHECK(gap(numbers_of(gradient), numbers_of(expected.gradient)) < 1e-11);
  CHECK(gap(dx, expected.dx.tensor()) < 1e-11);
}

struct Post : cg::TransformerOptions {
  using Number = double;
};
struct Pre : Post {
  using Activation = cg::GELU;
  static constexpr bool norm_first = true;
};

constexpr auto memory(auto x) { return cg::slice<1, 0, 5>(x); }
constexpr auto target(auto x) { return cg::slice<1, 5, 8>(x); }
/// True from each row's length on.
constexpr auto beyond(auto sequence, int first, int second) {
  return cg::positions(cg::sum<-1>(sequence)) >= cg::Tensor<int, 2, 1>{{{first}, {second}}};
}
constexpr auto memory_padding(auto x) { return cg::memory_padding(beyond(memory(x), 5, 3)); }
constexpr auto padding(auto x) { return cg::padding(beyond(target(x), 2, 3)); }

constexpr auto plainly = [](const auto& layer, auto x) { return layer(x); };

}  // namespace

TEST_CASE("PyTorch agrees on attention, both layers and a whole transformer, with masks") {
  using X = cg::Shape<2, 8, 4>;
  const std::string file = "transformers.safetensors";
  constexpr auto decode = [](const auto& layer, auto x) {
    return layer(target(x), memory(x), cg::causal, ::padding(x), ::memory_padding(x));
  };
  check_case<cg::MultiheadAttention<4, 2, 0, double>, X>(
      file, "attention", [](const auto& layer, auto x) { return layer(target(x), memory(x), ::memory_padding(x)); });
  check_case<cg::TransformerEncoderLayer<4, 2, 6, Pre>, X>(
      file, "encoder", [](const auto& layer, auto x) { return layer(target(x), ::padding(x), cg::causal); });
  check_case<cg::TransformerDecoderLayer<4, 2, 6, Pre>, X>(file, "decoder", decode);
  check_case<cg::Transformer<4, 2, 6, 2, 2, Post>, X>(file, "transformer", [](const auto& model, auto x) {
    return model(memory(x), target(x), cg::causal, ::padding(x), ::memory_padding(x));
  });
  check_case<cg::RMSNorm<4, double>, X>(file, "rms_norm", plainly);
}

TEST_CASE("PyTorch agrees on recurrent layers and convolutions") {
  using X = cg::Shape<2, 6, 3>;
  const std::string file = "sequences.safetensors";
  constexpr auto over_time = [](const auto& layer, auto x) { return layer(cg::transpose(x)); };
  check_case<cg::RNN<3, 4, 1, double>, X>(file, "rnn", plainly);
  check_case<cg::GRU<3, 4, 2, double>, X>(file, "gru", plainly);
  check_case<cg::LSTM<3, 4, 2, double>, X>(file, "lstm", plainly);
  check_case<cg::Conv1d<3, 4, 3, cg::Conv1dOptions{.stride = 2, .padding = 1}, double>, X>(file, "strided", over_time);
  check_case<cg::Conv1d<3, 4, 3, cg::Conv1dOptions{.dilation = 2, .causal = true}, double>, X>(file, "causal",
                                                                                               over_time);
}
