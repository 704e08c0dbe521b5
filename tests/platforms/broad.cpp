// A user's program that reaches most of the library with modules, operations and lambdas of its own. CI builds it
// after other people's macros and globals, and with g++'s undefined-behaviour sanitizer.
//
// Its types are global on purpose: argument-dependent lookup then searches the global namespace. Its global names
// start with `own`, which none of the library's do.
#include <constgrad/autograd/gradient_check.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/int8/quantize.hpp>
#include <constgrad/io/checkpoint.hpp>
#include <constgrad/io/dot.hpp>
#include <constgrad/io/export_header.hpp>
#include <constgrad/io/formula.hpp>
#include <constgrad/io/safetensors.hpp>
#include <constgrad/io/summary.hpp>
#include <constgrad/parallel/threads.hpp>
#include <constgrad/train/fit.hpp>
#include <constgrad/train/predict.hpp>
#include <constgrad/train/team_checkpoint.hpp>

namespace cg = constgrad;

/// It is cheap, so it stays in the types of the expressions that are built on it.
struct OwnCube {
  static constexpr std::string_view name = "cube";
  static constexpr cg::OpTraits traits{.cheap = true};
  static constexpr auto value(auto x) { return x * x * x; }
  static constexpr auto slope(auto x, auto /*y*/) { return 3 * x * x; }
};
constexpr auto own_cube(const auto& x) { return cg::apply<OwnCube>(x); }

struct OwnDouble {
  static constexpr std::string_view name = "double";
  static constexpr auto shape(auto x) { return x; }
  template <class Y>
  static constexpr void forward(Y y, auto x) {
    cg::kernels::for_each_pack<typename Y::value_type, Y::size()>(
        [&](auto lanes, std::size_t i) { lanes.store(&y[i], 2 * lanes.load(&x[i])); });
  }
  static constexpr void backward(auto dy, auto /*y*/, auto /*x*/, auto dx) {
    for (std::size_t i = 0; i < dy.size(); ++i) dx.add(i, 2 * dy[i]);
  }
  static constexpr auto plain(auto x) { return x + x; }
};

struct OwnBlock : cg::Module<OwnBlock> {
  BOOST_HANA_DEFINE_STRUCT(OwnBlock, (cg::Linear<4, 4>, dense), (cg::Parameter<float, 4>, gain));
  constexpr auto forward(auto x) const { return own_cube(cg::tanh(dense(x)) * gain); }
  constexpr void reset_parameters(auto& initializer) { initializer.fill(gain, 1); }
};

struct OwnOptions : cg::TransformerOptions {
  using Activation = cg::Activation<OwnCube>;
};

struct OwnSequenceNet : cg::Module<OwnSequenceNet> {
  BOOST_HANA_DEFINE_STRUCT(OwnSequenceNet, (cg::Frozen<cg::Embedding<5, 4>>, words), (std::array<OwnBlock, 2>, blocks),
                           (cg::TransformerEncoderLayer<4, 2, 4, OwnOptions>, encoder), (cg::GRU<4, 4>, recurrent),
                           (cg::Conv1d<3, 3, 1>, convolution));
  constexpr auto forward(auto tokens, auto key) const {
    const auto h = encoder(blocks[1](blocks[0](words(tokens))), cg::causal, key);
    return own_cube(convolution(own_cube(recurrent(own_cube(h)))));
  }
};

struct OwnScheme : cg::init::Xavier {};

void own_check(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

void own_derivatives() {
  constexpr auto curved = [](auto x) {
    return cg::sum(cg::gelu(own_cube(x)) + cg::leaky_relu(own_cube(x)) + cg::apply<OwnDouble>(own_cube(x)));
  };
  const cg::Tensor<double, 2> at{0.5, -0.7};
  own_check(static_cast<bool>(cg::check_gradient(curved, at)), "check_gradient");
  own_check(cg::jacobian(curved, at)(0) > 0 && cg::hessian(curved, at)(0, 1) == 0, "jacobian and hessian");
  constexpr auto scanned = [](auto x) {
    const auto states = cg::scan([](auto state, auto input) { return own_cube(state) + input; }, x[0], own_cube(x));
    return (cg::max)(own_cube(cg::softmax(own_cube(cg::concat(own_cube(states), cg::reshape<2>(own_cube(x)))))));
  };
  own_check(std::get<0>(cg::value_and_grad(scanned, at)) > 0, "scan");
  own_check(!cg::formula(curved, {"x"}, at).empty() && !cg::to_dot(curved, {.numbers = true}, at).empty(), "graphs");
}

void own_sequences() {
  OwnSequenceNet net;
  cg::initialize(net, 1, OwnScheme{});
  cg::AdamW optimizer{net};
  cg::Random random{1};
  const cg::Tensor<int, 3> tokens{1, 2, 3};
  constexpr auto loss = [](const auto& model, auto x, auto key) { return cg::cross_entropy(model(x, key), x); };
  own_check(cg::train_step(loss, net, optimizer, tokens, cg::dropout_key(random)) > 0, "train_step");
}

void own_runs(const std::filesystem::path& folder) {
  cg::Sequential<OwnBlock, cg::Linear<4, 1>> net;
  cg::initialize(net, 1);
  cg::Adam optimizer{net};
  const std::vector<float> inputs(16, 0.5F);
  const std::vector<float> targets(4, 1);
  const cg::Dataset data{cg::rows<4>(inputs), cg::rows<1>(targets)};
  constexpr auto loss = [](const auto& model, auto x, auto y) { return cg::mse(own_cube(model(x)), y); };
  cg::Threads team{2};
  cg::fit<2>(team, loss, net, optimizer, data, data, {.epochs = 2, .checkpoint = folder / "fit", .progress = nullptr});
  cg::Random random;
  cg::save_checkpoint(team, net, optimizer, random, folder / "checkpoint");
  cg::resume(team, net, optimizer, random, folder / "checkpoint");

  decltype(net) loaded;
  cg::save(net, folder / "weights");
  cg::load(loaded, folder / "weights");
  own_check(cg::predict(team, loaded, cg::rows<4>(inputs)) == cg::predict(team, net, cg::rows<4>(inputs)), "load");
  own_check(!cg::summary<cg::Shape<2, 4>>(net).empty(), "summary");
  cg::export_header(net, folder / "net.hpp", "net");

  cg::MLP<4, 2, 1>::with<cg::Activation<OwnCube>> dense;
  cg::initialize(dense, 1);
  const auto quantized = cg::quantize(dense, inputs);
  own_check(cg::predict(quantized, cg::rows<4>(inputs)).size() == 4, "quantize");
  cg::export_header(quantized, folder / "quantized.hpp", "quantized");
}

int main(int /*count*/, char** arguments) {
  const std::filesystem::path folder = std::string(arguments[0]) + ".files";
  std::filesystem::remove_all(folder);
  std::filesystem::create_directory(folder);
  own_derivatives();
  own_sequences();
  own_runs(folder);
  std::filesystem::remove_all(folder);
}
