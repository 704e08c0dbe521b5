#include "support/testing.hpp"

namespace {

struct Block : cg::Module<Block> {
  BOOST_HANA_DEFINE_STRUCT(Block, (cg::Linear<4, 16, double>, up), (cg::Linear<16, 4, double>, down));
  [[nodiscard]] constexpr auto forward(auto x) const { return x + down(cg::tanh(up(x))); }
};

struct Tower : cg::Module<Tower> {
  BOOST_HANA_DEFINE_STRUCT(Tower, (cg::Buffer<double, 4>, scale), (std::array<Block, 3>, blocks),
                           (cg::Parameter<double>, gain));
  [[nodiscard]] constexpr auto forward(auto x) const {
    x = x * scale;
    for (const Block& block : blocks) x = block(x);
    return x * gain;
  }
};

/// The decoder uses the encoder's weights.
struct Autoencoder : cg::Module<Autoencoder> {
  BOOST_HANA_DEFINE_STRUCT(Autoencoder, (cg::Linear<5, 3, double>, encoder));
  [[nodiscard]] constexpr auto forward(auto x) const { return cg::matmul(cg::tanh(encoder(x)), encoder.weight); }
};

template <class M>
std::vector<std::string> names_of(const M& model) {
  std::vector<std::string> names;
  cg::for_each_parameter(model, [&](std::string_view name, const auto& /*parameter*/) { names.emplace_back(name); });
  return names;
}

}  // namespace

TEST_CASE("parameter counts") {
  using Tiny = cg::MLP<3, 4, 4, 1>;
  STATIC_REQUIRE(cg::parameter_count<cg::Neuron<4>> == 5);
  STATIC_REQUIRE(cg::parameter_count<cg::MLP<2, 3, 1>> == 13);
  STATIC_REQUIRE(cg::parameter_count<Tiny::LayerAt<0>> == 16);
  STATIC_REQUIRE(cg::parameter_count<Tiny::LayerAt<2>> == 20);
  STATIC_REQUIRE(cg::parameter_count<Tiny::LayerAt<4>> == 5);
  STATIC_REQUIRE(cg::parameter_count<Tiny> == 41);
  STATIC_REQUIRE(cg::parameter_count<cg::MLP<2, 16, 16, 1>> == 337);
  STATIC_REQUIRE(cg::parameter_count<cg::MLP<784, 16, 16, 10>> == 13002);
  STATIC_REQUIRE(cg::parameter_count<Tower> == (3 * 148) + 1);

  std::size_t biases = 0;
  const cg::MLP<784, 16, 16, 10> net{};
  cg::for_each_parameter(net, [&](std::string_view name, const auto& parameter) {
    biases += name.ends_with("bias") ? parameter.size() : 0;
  });
  CHECK(biases == 42);
}

TEST_CASE("parameters have PyTorch's names") {
  CHECK(names_of(cg::MLP<3, 4, 1>{}) == std::vector<std::string>{"0.weight", "0.bias", "2.weight", "2.bias"});
  CHECK(names_of(Tower{}).at(6) == "blocks.1.down.weight");
  CHECK(names_of(Tower{}).back() == "gain");
  CHECK(names_of(std::array<cg::Neuron<1>, 12>{}).back() == "11.bias");
}

TEST_CASE("weights are [out, in] however they are stored") {
  cg::Layer<2, 3> layer;
  layer.weight = {{{1, 2}, {3, 4}, {-5, -6}}};
  CHECK(layer.weight(1, 0) == 3);
  CHECK(layer.weight.at(1) == 2);
  CHECK(layer.weight.tensor()(2, 1) == -6);
  CHECK(layer(cg::Tensor<float, 2>{1, 10}) == cg::Tensor<float, 3>{21, 43, 0});
}

TEST_CASE("users' modules, arrays of them and tied weights are differentiated") {
  auto tower = initialized<Tower>();
  tower.scale = {1, 2, 3, 4};
  const auto x = random_tensor<double, 2, 3, 4>(1);
  check_passes(cg::check_gradient<0, 1>(squared_error, tower, x, x));
  CHECK(std::get<1>(cg::value_and_grad(squared_error, tower, x, x)).scale.tensor() == cg::Tensor<double, 4>{});
  const auto rows = random_tensor<double, 4, 5>(2);
  check_passes(cg::check_gradient(squared_error, initialized<Autoencoder>(), rows, rows));
  STATIC_REQUIRE(cg::parameter_count<Autoencoder> == 18);
}

TEST_CASE("frozen parameters cost no gradient code and no state, and stay as they are") {
  using Body = cg::Linear<16, 32>;
  using Net = cg::Sequential<cg::Frozen<Body>, cg::Tanh, cg::Linear<32, 1>>;
  using X = cg::Tensor<float, 4, 16>;
  using Y = cg::Tensor<float, 4, 1>;
  STATIC_REQUIRE(cg::parameter_count<Net> == 544 + 33);
  STATIC_REQUIRE(cg::trainable_parameter_count<Net> == 33);
  STATIC_REQUIRE(cg::optimizer_state_bytes<cg::AdamW<Net>> == cg::optimizer_state_bytes<cg::AdamW<cg::Linear<32, 1>>>);
  using Program =
      cg::detail::Program<cg::detail::TraceOf<decltype(squared_error), Net, X, Y>, cg::detail::GradientsOf<false, 0>>;
  STATIC_REQUIRE(Program::sweeps.call_count == (2 * Program::sweeps.forward_count) - 1);

  auto net = initialized<Net>();
  const Net before = net;
  cg::AdamW optimizer{net, {.weight_decay = 0.5F}};
  cg::train_step(squared_error, net, optimizer, random_tensor<float, 4, 16>(1), Y{});
  optimizer.step(net, before);
  CHECK(numbers_of(net.layer<0>()) == numbers_of(before.layer<0>()));
  CHECK(numbers_of(net.layer<2>()) != numbers_of(before.layer<2>()));
}

TEST_CASE("questions have constant answers") {
  using Net = cg::MLP<3, 4, 4, 1>;
  STATIC_REQUIRE(std::is_same_v<cg::OutputShape<Net, cg::Shape<7, 2, 3>>, cg::Shape<7, 2, 1>>);
  STATIC_REQUIRE(cg::accepts<Net, cg::Shape<3>>);
  STATIC_REQUIRE(cg::accepts<Net, cg::Tensor<float, 8, 3>>);
  STATIC_REQUIRE_FALSE(cg::accepts<Net, cg::Shape<3, 8>>);
  STATIC_REQUIRE_FALSE(cg::accepts<Net, cg::Shape<>>);
  STATIC_REQUIRE_FALSE(cg::accepts<Net, cg::Tensor<double, 3>>);
  STATIC_REQUIRE(cg::accepts<Tower, cg::Shape<2, 4>>);
  STATIC_REQUIRE_FALSE(cg::accepts<Tower, cg::Shape<2, 5>>);
  STATIC_REQUIRE_FALSE(cg::accepts<Block, cg::Shape<5>>);
  STATIC_REQUIRE(cg::parameter_bytes<Net> == 164);
  STATIC_REQUIRE(cg::multiply_adds<Net, cg::Shape<10, 3>> == 320);
  using X = cg::Tensor<float, 4, 3>;
  using Y = cg::Tensor<float, 4, 1>;
  STATIC_REQUIRE(cg::multiply_adds<decltype(squared_error), Net, X, Y> == 128);
  STATIC_REQUIRE(cg::training_workspace_bytes<decltype(squared_error), Net, X, Y> >
                 cg::inference_workspace_bytes<Net, X> + 164);
  STATIC_REQUIRE(
      sizeof(Net) + sizeof(cg::Adam<Net>) + cg::training_workspace_bytes<decltype(squared_error), Net, X, Y> <= 2048);
}

TEST_CASE("a seed gives the same bits everywhere") {
  using Net = cg::MLP<3, 4, 1>;
  constexpr auto at_compile_time = initialized<Net>(42);
  CHECK(numbers_of(initialized<Net>(42)) == numbers_of(at_compile_time));
  CHECK(numbers_of(initialized<Net>(43)) != numbers_of(at_compile_time));
  // Worked out apart from the library, with NumPy.
  CHECK(at_compile_time.layer<0>().weight(0, 1) == -0x1.922062p-2F);
  CHECK(initialized<Net::as<double>>(42).layer<0>().weight(0, 1) == -0x1.922061c94c3b0p-2);
}

TEST_CASE("each scheme fills its range") {
  const auto check_ranges = [](auto scheme, float weight, float bias) {
    cg::Linear<100, 200> layer;
    cg::initialize(layer, 1, scheme);
    CHECK(gap(cg::max(layer.weight.tensor()), weight) < 1e-3);
    CHECK(gap(cg::max(-layer.weight.tensor()), weight) < 1e-3);
    CHECK(gap(cg::max(cg::abs(layer.bias.tensor())), bias) < 1e-2);
    CHECK(std::abs(cg::mean(layer.weight.tensor())) < weight / 50);
  };
  check_ranges(cg::init::PyTorch{}, 0.1F, 0.1F);
  check_ranges(cg::init::Uniform{-0.5, 0.5}, 0.5F, 0.5F);
  check_ranges(cg::init::Xavier{}, std::sqrt(6.0F / 300), 0);
  check_ranges(cg::init::Kaiming{}, std::sqrt(6.0F / 100), 0);
}

namespace {

struct Ported : cg::Module<Ported> {
  BOOST_HANA_DEFINE_STRUCT(Ported, (cg::Frozen<std::array<cg::LinearNoBias<2, 2, double>, 2>>, body),
                           (cg::FixedBatchNorm<2, double>, norm));
  [[nodiscard]] constexpr auto forward(auto x) const { return norm(body[1](body[0](x))); }
};

}  // namespace

TEST_CASE("frozen arrays, layers without a bias, and fixed batch statistics") {
  STATIC_REQUIRE((cg::parameter_count<Ported> == 12 && cg::trainable_parameter_count<Ported> == 4));
  auto net = initialized<Ported>();
  for (auto& layer : net.body) layer.weight = {{1, 1}, {0, 1}};
  net.norm.running_mean = {1, 0};
  net.norm.running_var = {4, 1};
  net.norm.bias = {0, 10};
  CHECK(gap(net(cg::Tensor<double, 2>{1, 2}), std::array{4 / std::sqrt(4.00001), 10 + (2 / std::sqrt(1.00001))}) <
        1e-15);
  STATIC_REQUIRE(cg::parameter_count<cg::GPT<3, 2, 4, 1, 1, cg::PreNorm>> > 0);
}

namespace {

struct Gained : cg::Module<Gained> {
  BOOST_HANA_DEFINE_STRUCT(Gained, (cg::Parameter<float, 2, 2>, weight), (cg::Parameter<float, 2>, gain),
                           (cg::Parameter<float, 2>, bias), (cg::Parameter<float, 2, 2>, mixing),
                           (cg::Parameter<float, 2, 2>, opposite), (cg::Parameter<float, 64>, scaled));
  constexpr void reset_parameters(auto& initializer) {
    initializer.fill(gain, 1);
    initializer.fill(bias, 0);
    mixing(0, 0) = mixing(1, 1) = 1;
    opposite = -weight.tensor();
    scaled.tensor() *= 0.5F;
  }
};

struct Renamed : cg::Linear<2, 2> {};

}  // namespace

TEST_CASE("parameters that reset_parameters leaves out are drawn") {
  constexpr auto own = initialized<Gained>();
  CHECK(numbers_of(own) == numbers_of(initialized<Gained>()));
  CHECK(own.weight.tensor() == initialized<cg::LinearNoBias<2, 2>>().weight.tensor());
  CHECK(own.opposite.tensor() == -own.weight.tensor());
  CHECK(gap(cg::max(own.scaled.tensor()), 0.0625) < 0.01);
  CHECK(own.gain.tensor() == cg::Tensor<float, 2>{1, 1});
  CHECK(own.bias.tensor() == cg::Tensor<float, 2>{});
  CHECK(own.mixing.tensor() == cg::Tensor<float, 2, 2>{{1, 0}, {0, 1}});
}

TEST_CASE("a derived module without a forward of its own is its base") {
  const cg::Tensor<float, 2> x{1, 2};
  CHECK(initialized<cg::Sequential<Renamed>>()(x) == initialized<cg::Linear<2, 2>>()(x));
}

TEST_CASE("FixedBatchNorm normalises the channels, also when there are as many steps") {
  auto norm = initialized<cg::FixedBatchNorm<2>>();
  norm.running_mean = {10, 20};
  CHECK(gap(norm(cg::Tensor<float, 1, 2, 2>{{{{11, 12}, {23, 24}}}}), std::vector{1, 2, 3, 4}) < 1e-4);
  CHECK(gap(norm(cg::Tensor<float, 2>{11, 23}), std::vector{1, 3}) < 1e-4);
  STATIC_REQUIRE(!cg::accepts<decltype(norm), cg::Shape<1, 3, 2>>);
}
