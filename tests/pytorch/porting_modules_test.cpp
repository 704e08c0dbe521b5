// The tables "Modules" and "From micrograd" of docs/porting.md, against porting_modules.py.
#include <constgrad/io/summary.hpp>
#include <set>

#include "pytorch/porting.hpp"

namespace {

using Matrix = Reals<2, 3>;
using Floats = cg::Tensor<float, 3>;
using Linear = cg::Linear<3, 4, double>;
using Square = cg::Linear<2, 2, double>;
using SmallNetwork = cg::MLP<3, 4, 1>::as<double>;
using Perceptron = cg::MLP<3, 4, 4, 1>::as<double>;

struct Net : cg::Module<Net> {
  BOOST_HANA_DEFINE_STRUCT(Net, (cg::Parameter<double, 2>, gain), (cg::Buffer<double, 2>, shift),
                           (std::array<Square, 2>, blocks));
  [[nodiscard]] constexpr auto forward(auto x) const {
    for (const Square& block : blocks) x = block(x);
    return (x * gain) + shift;
  }
};

struct Options : cg::TransformerOptions {
  using Number = double;
  using Activation = cg::GELU;
  static constexpr bool norm_first = true;
  static constexpr unsigned dropout_percent = 25;
  static constexpr int epsilon_exponent = -2;
};

constexpr auto call = [](const auto& module, auto x) { return module(x); };

constexpr auto expression = [](auto a, auto b) { return cg::relu((a * b) + cg::pow(b, 2)) + ((a - b) / a); };

void covered_by_sequences(Row& row) {
  row.covered_by("pytorch/layers_test.cpp", "PyTorch agrees on recurrent layers and convolutions");
}

void covered_by_transformers(Row& row) {
  row.covered_by("pytorch/layers_test.cpp",
                 "PyTorch agrees on attention, both layers and a whole transformer, with masks");
}

/// The least weight, the largest, and their root mean square about the middle of the two.
template <class Layer>
std::vector<double> spread_of(auto scheme) {
  Layer layer;
  cg::initialize(layer, 1, scheme);
  const auto weights = layer.weight.storage();
  const auto [low, high] = std::minmax_element(weights.begin(), weights.end());
  double squares = 0;
  for (const double weight : weights) squares += std::pow(weight - ((*low + *high) / 2), 2);
  return {*low, *high, std::sqrt(squares / static_cast<double>(weights.size()))};
}

}  // namespace

PORTING_ROW("`class Net(nn.Module)`", "`struct Net : Module<Net>`; see [Extending](extending.md#a-layer)") {
  row.check_calls<Net, Reals<2>>("net", call);
}

PORTING_ROW("`nn.Parameter`, `register_buffer`, `nn.ModuleList`",
            "`Parameter<T, Sizes...>`, `Buffer<T, Sizes...>`, `std::array`") {
  row.check_gradients<Net, Reals<2>>("net", cg::forward);
}

PORTING_ROW("`nn.Sequential(a, b)`, `net[1]`", "`Sequential<A, B>`, `net.layer<1>()`") {
  using Chain = cg::Sequential<cg::Tanh, Linear>;
  row.check_calls<Chain, Matrix>("chain", call);
  const auto net = row.read<Chain>("chain/0/x0");
  row.check("second", net.layer<1>());
}

PORTING_ROW("`nn.Linear(3, 4)`", "`Linear<3, 4>`. With `bias=False`, `LinearNoBias<3, 4>`") {
  row.check_gradients<Linear, Matrix>("bias", cg::forward);
  row.check_gradients<cg::LinearNoBias<3, 4, double>, Matrix>("no_bias", cg::forward);
}

PORTING_ROW("`nn.ReLU`, `LeakyReLU`, `ELU`, `Tanh`, `Sigmoid`, `GELU`, `SiLU`, `Softplus`, `Identity`",
            "The same names, with the default arguments") {
  row.check_calls<Reals<8>>("ReLU", cg::ReLU{});
  row.check_calls<Reals<8>>("LeakyReLU", cg::LeakyReLU{});
  row.check_calls<Reals<8>>("ELU", cg::ELU{});
  row.check_calls<Reals<8>>("Tanh", cg::Tanh{});
  row.check_calls<Reals<8>>("Sigmoid", cg::Sigmoid{});
  row.check_calls<Reals<8>>("GELU", cg::GELU{});
  row.check_calls<Reals<8>>("SiLU", cg::SiLU{});
  row.check_calls<Reals<8>>("Softplus", cg::Softplus{});
  row.check_calls<Reals<8>>("Identity", cg::Identity{});
}

PORTING_ROW("`nn.Softmax(-1)`, `nn.LogSoftmax(-1)`", "`Softmax`, `LogSoftmax`") {
  row.check_calls<Matrix>("Softmax", cg::Softmax{});
  row.check_calls<Matrix>("LogSoftmax", cg::LogSoftmax{});
}

PORTING_ROW("`nn.Dropout(0.1)`", "`Dropout<10>`") {
  constexpr int draws = 10'000;
  cg::Random random{1};
  Reals<8> ones;
  ones.fill(1);
  double kept = 0;
  double zeros = 0;
  for (int i = 0; i < draws; ++i) {
    for (const double y : cg::Dropout<10>{}(ones, cg::dropout_key(random))) {
      kept = std::max(kept, y);
      zeros += y == 0 ? 1 : 0;
    }
  }
  row.check("kept", kept);
  row.tolerance = 0.06;
  row.check("share", zeros / (8 * draws));
}

PORTING_ROW("`nn.Embedding(27, 16)`", "`Embedding<27, 16>`") {
  row.check_gradients<cg::Embedding<3, 2, double>, Integers<2, 2>>("embedding", cg::forward);
}

PORTING_ROW("`nn.BatchNorm1d(16)`, after `eval()`",
            "`FixedBatchNorm<16>`, on `[Batch, 16]`, `[Batch, 16, Time]` or one sample `[16]`") {
  using Norm = cg::FixedBatchNorm<3, double>;
  row.check_gradients<Norm, Matrix>("rows", cg::forward);
  // With as many steps as channels, the wrong axis would compile too.
  row.check_gradients<Norm, Reals<2, 3, 3>>("time", cg::forward);
  row.check_calls<Norm, Reals<3>>("sample", call);
}

PORTING_ROW("`nn.LayerNorm(16, eps=1e-6)`, `nn.RMSNorm(16)`", "`LayerNorm<16, float, -6>`, `RMSNorm<16>`") {
  row.check_calls<cg::LayerNorm<3, double, -6>, Matrix>("layer", call);
  row.check_calls<cg::RMSNorm<3, double>, Matrix>("rms", call);
}

PORTING_ROW("`nn.Conv1d(2, 8, 3, stride=2)`", "`Conv1d<2, 8, 3, Conv1dOptions{.stride = 2}>`") {
  covered_by_sequences(row);
}

PORTING_ROW("`nn.LSTM(1, 8, 2, batch_first=True)`, and so `RNN` and `GRU`", "`LSTM<1, 8, 2>`") {
  covered_by_sequences(row);
}

PORTING_ROW("`nn.MultiheadAttention(16, 4, batch_first=True)`", "`MultiheadAttention<16, 4>`. It gives no weights") {
  covered_by_transformers(row);
}

PORTING_ROW("`nn.TransformerEncoderLayer(16, 4, 32, batch_first=True)`, and so the decoder's",
            "`TransformerEncoderLayer<16, 4, 32>`") {
  covered_by_transformers(row);
}

PORTING_ROW("`norm_first`, `activation`, `dropout`, `layer_norm_eps`", "[Options](transformers.md#layers)") {
  row.check_calls<cg::TransformerEncoderLayer<4, 2, 2, Options>, Reals<1, 2, 4>>("layer", call);
}

PORTING_ROW("`nn.TransformerEncoder(layer, 6, norm)`, and so the decoder", "`TransformerEncoder<Layer, 6, Norm>`") {
  covered_by_transformers(row);
  using Norm = cg::LayerNorm<16>;
  row.check("encoder", cg::parameter_count<cg::TransformerEncoder<cg::TransformerEncoderLayer<16, 4, 32>, 6, Norm>>);
  row.check("decoder", cg::parameter_count<cg::TransformerDecoder<cg::TransformerDecoderLayer<16, 4, 32>, 6, Norm>>);
}

PORTING_ROW("`nn.Transformer(16, 4, 2, 3, 32)`",
            "`Transformer<16, 4, 32, 2, 3>`: the feed-forward width comes before the depths") {
  covered_by_transformers(row);
  row.check("count", cg::parameter_count<cg::Transformer<16, 4, 32, 2, 3>>);
}

PORTING_ROW("A causal mask; `key_padding_mask`; `memory_key_padding_mask`",
            "`causal`; `padding(mask)`; `memory_padding(mask)`") {
  covered_by_transformers(row);
  using Sequences = Reals<2, 3, 2>;
  row.check_calls<cg::MultiheadAttention<2, 1, 0, double>, Sequences, Sequences, cg::Tensor<bool, 2, 3>>(
      "cross", [](const auto& layer, auto x, auto memory, auto mask) { return layer(x, memory, cg::padding(mask)); });
}

PORTING_ROW("`nn.init.uniform_`, `xavier_uniform_`, `kaiming_uniform_`",
            "`initialize(net, seed, scheme)` with `init::Uniform{0, 1}`, `init::Xavier`, `init::Kaiming`") {
  row.tolerance = 0.04;
  const auto check_scheme = [&](const std::string& name, auto scheme) {
    row.check(name + "/linear", spread_of<cg::Linear<40, 100, double>>(scheme));
    row.check(name + "/conv", spread_of<cg::Conv1d<20, 50, 4, cg::Conv1dOptions{}, double>>(scheme));
  };
  check_scheme("default", cg::init::PyTorch{});
  check_scheme("uniform", cg::init::Uniform{0, 1});
  check_scheme("xavier", cg::init::Xavier{});
  check_scheme("kaiming", cg::init::Kaiming{});
}

PORTING_ROW("`named_parameters()`, `state_dict().items()`",
            "`for_each_parameter(net, visit)`, `for_each_tensor(net, visit)`") {
  const auto net = row.read<Net>("net");
  cg::for_each_parameter(net, [&](std::string_view name, const auto& parameter) {
    row.check("parameters." + std::string(name), parameter.tensor());
  });
  cg::for_each_tensor(net, [&](std::string_view name, const auto& tensor, cg::Role /*role*/) {
    row.check("tensors." + std::string(name), tensor.tensor());
  });
}

PORTING_ROW("`sum(p.numel() for p in net.parameters())`", "`parameter_count<Net>`") {
  row.check("count", cg::parameter_count<Net>);
}

PORTING_ROW("`print(net)`", "`summary<Shape<4, 3>>(net)`") {
  std::istringstream lines(cg::summary<cg::Shape<4, 3>>(SmallNetwork{}));
  std::vector<double> counts;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("  Linear")) counts.push_back(std::stod(line.substr(line.rfind(' '))));
  }
  row.check("counts", counts);
}

PORTING_ROW("`net.double()`", "Another type: `Linear<3, 4, double>`, `MLP<3, 4, 1>::as<double>`") {
  row.check_calls<SmallNetwork, Reals<4, 3>>("network", call);
}

PORTING_ROW("`copy.deepcopy(net)`", "`Net copy = net;`") {
  const auto net = row.read<SmallNetwork>("before");
  SmallNetwork copy = net;
  copy.layer<0>().weight(1, 2) = 9;
  row.check("original", net);
  row.check("copy", copy);
}

PORTING_ROW("`net.train()`, `net.eval()`",
            "No mode: `net(x, key)` applies [dropout](training.md#dropout), and `net(x)` does not") {
  const cg::Dropout<50> net;
  row.check_calls<Reals<4>>("eval", net);
  cg::Random random{1};
  Reals<64> ones;
  ones.fill(1);
  const auto y = net(ones, cg::dropout_key(random));
  row.check("train", std::set<double>(y.begin(), y.end()));
}

PORTING_ROW("`part.requires_grad_(False)`", "Declare the member as `Frozen<Part>`. It loads the same files") {
  row.check_gradients<cg::Sequential<cg::Frozen<Square>, cg::Linear<2, 1, double>>, Reals<2>>("chain", cg::forward);
}

PORTING_ROW("`Value(2.0)`", "The number `2.0`, as an argument. Inside the function it is a `Value<double>`") {
  constexpr auto third = [](auto x) {
    const cg::Value<double> value = x;
    return value / 3;
  };
  row.check("value", cg::evaluate(third, 2.0));
}

PORTING_ROW("`+ - * /`, `x ** 2`, `x.relu()`", "`+ - * /`, `pow(x, 2)`, `relu(x)`") {
  row.check_gradients<double, double>("f", expression);
}

PORTING_ROW("`y.data`", "`evaluate(f, a, b)`") {
  row.check_calls<double, double>("f", [](double a, double b) { return cg::evaluate(expression, a, b); });
}

PORTING_ROW("`y.backward()`, then `a.grad` and `b.grad`", "`auto [y, da, db] = value_and_grad<0, 1>(f, a, b)`") {
  const auto [y, da, db] = cg::value_and_grad<0, 1>(expression, 3.0, 2.0);
  row.check("y_da_db", std::vector{y, da, db});
}

PORTING_ROW("`Neuron(3)`; `Neuron(3, nonlin=False)`", "`Neuron<3, ReLU>`; `Neuron<3>`") {
  row.check_calls<cg::Neuron<3, cg::ReLU>, Floats>("relu", call);
  row.check_calls<cg::Neuron<3>, Floats>("linear", call);
}

PORTING_ROW("`Layer(3, 4)`; `Layer(3, 4, nonlin=False)`", "`Layer<3, 4>`; `Linear<3, 4>`") {
  row.check_calls<cg::Layer<3, 4>, Floats>("relu", call);
  row.check_calls<cg::Linear<3, 4>, Floats>("linear", call);
}

PORTING_ROW("`MLP(3, [4, 4, 1])`", "`MLP<3, 4, 4, 1>`. Both have ReLU between the layers and a linear output") {
  row.check_calls<Perceptron, Reals<4, 3>>("mlp", call);
}

PORTING_ROW("`neuron.w[i].data`, `neuron.b.data`", "`neuron.weight(i)`, `neuron.bias()`") {
  const auto neuron = row.read<cg::Neuron<3, cg::ReLU>>("neuron");
  row.check("weight_and_bias", std::vector{neuron.weight(1), neuron.bias()});
}

PORTING_ROW("`net.layers[1].neurons[j].w[i].data`", "`net.layer<2>().weight(j, i)`; activations count as positions") {
  const auto net = row.read<Perceptron>("net");
  row.check("weight", net.layer<2>().weight(3, 1));
}

PORTING_ROW("`[net(x) for x in xs]`", "`net(xs)`, on `[Batch, In]`") {
  row.check_calls<Perceptron, Reals<4, 3>>("batch", call);
}

PORTING_ROW("`net.parameters()`, and its `len`", "`for_each_parameter(net, visit)`, `parameter_count<Net>`") {
  row.check("count", cg::parameter_count<Perceptron>);
  const Perceptron net;
  std::size_t visited = 0;
  cg::for_each_parameter(net, [&](auto /*name*/, const auto& parameter) { visited += parameter.size(); });
  row.check("count", visited);
}

PORTING_ROW("`net.zero_grad()`", "Nothing, unless you use `accumulate_grad`; then `zero_grad(gradient)`") {
  row.covered_by("autograd/gradient_test.cpp", "gradients accumulate until they are zeroed");
}

PORTING_ROW("`p.data -= rate * p.grad` for each parameter", "`train_step` with `SGD`") {
  row.covered_by("nn/reference_test.cpp", "3-4-4-1 with tanh follows the reference curve");
}

PORTING_ROW("`draw_dot(y)`, which is not in the package",
            "[`to_dot(f, {.names = {\"a\", \"b\"}, .numbers = true}, a, b)`](inspecting.md#graphs)") {
  row.covered_by("io/inspect_test.cpp", "the graph shows inner values and gradients, and names stay text");
}
