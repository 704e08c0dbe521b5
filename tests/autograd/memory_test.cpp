#include <constgrad/int8/quantize.hpp>
#include <constgrad/parallel/threads.hpp>
#include <constgrad/train/fit.hpp>
#include <constgrad/train/predict.hpp>
#include <memory>

#include "support/allocations.hpp"
#include "support/stack.hpp"
#include "support/testing.hpp"

TEST_CASE("forward, backward and steps allocate nothing") {
  auto net = initialized<cg::MLP<784, 16, 16, 10>>();
  cg::Adam optimizer{net};
  const auto x = random_tensor<float, 32, 784>(1);
  const cg::Tensor<int, 32> labels;
  std::unique_ptr<int> control;
  CHECK(allocations_in([&] { control = std::make_unique<int>(); }) == 1);
  CHECK(control != nullptr);
  float first = 0;
  float last = 0;
  CHECK(allocations_in([&] {
          first = cg::train_step(classification, net, optimizer, x, labels);
          optimizer.step(net, std::get<1>(cg::value_and_grad(classification, net, x, labels)));
          last = cg::cross_entropy(net(x), labels);
        }) == 0);
  CHECK(last < first);
}

TEST_CASE("a model of 12 MB trains on a short stack") {
  using Net = cg::MLP<1024, 2048, 512>;
  using X = cg::Tensor<float, 2, 1024>;
  using Y = cg::Tensor<float, 2, 512>;
  float before = 0;
  float after = 0;
  run_on_stack(short_stack, [&] {
    const auto net = std::make_unique<Net>();
    const auto gradient = std::make_unique<Net>();
    const auto optimizer = std::make_unique<cg::SGD<Net>>(*net, cg::SGDOptions<float>{.learning_rate = 0.1F});
    const auto workspace = std::make_unique<cg::TrainingWorkspace<decltype(squared_error), Net, X, Y>>();
    const X x = random_tensor<float, 2, 1024>(1);
    cg::initialize(*net, 1);
    before = cg::train_step(*workspace, squared_error, *net, *optimizer, x, Y{});
    cg::value_and_grad(*workspace, *gradient, squared_error, *net, x, Y{});
    optimizer->step(*net, *gradient);
    after = cg::mse((*net)(*workspace, x), Y{});
  });
  CHECK(after < 0.9F * before);
}

TEST_CASE("predict, fit, a team and measure run on a short stack at any size") {
  using Net = cg::MLP<2, 2048, 2>;
  const std::vector<float> x(80'000, 1);
  const auto few = cg::rows<2>(std::span(x).first(1200));
  const auto net = std::make_unique<Net>();
  cg::initialize(*net, 1);
  std::vector<float> y;
  std::vector<float> again(1200);
  const auto workspace = std::make_unique<cg::InferenceWorkspace<Net, cg::Shape<64, 2>>>();
  cg::Linear<2, 2> small;
  const auto wide = std::make_unique<cg::Standardize<40'000>>();

  run_on_stack(short_stack, [&] {
    cg::Threads team(2);
    y = cg::predict(team, *net, few);
    cg::SGD optimizer{small, {.learning_rate = 0.1F}};
    cg::fit<30'000>(team, squared_error, small, optimizer, cg::Dataset{cg::rows<2>(x), cg::rows<2>(x)},
                    {.epochs = 1, .progress = nullptr});
    wide->measure(x);
  });
  CHECK(allocations_in([&] { cg::predict(*workspace, *net, few, again); }) == 0);
  CHECK(gap(y, again) < 1e-5);
  CHECK(small.bias(0) > 0);
  CHECK(wide->mean(39'999) == 1);
}

TEST_CASE("a wide int8 network predicts on a short stack") {
  using Net = cg::MLP<2, 16'384, 2>;
  const auto net = std::make_unique<Net>();
  cg::initialize(*net, 1);
  const std::vector<float> x{1, 0, 0.5, -1};
  const auto quantized = std::make_unique<cg::Quantized<Net>>(cg::quantize(*net, x));
  std::vector<float> y;
  run_on_stack(std::size_t{64} * 1024, [&] { y = cg::predict(*quantized, cg::rows<2>(x)); });
  CHECK(gap(y, cg::predict(*net, cg::rows<2>(x))) < 0.02);
}

TEST_CASE("long attention, a wide scan and a large vocabulary keep their memory off the stack") {
  constexpr auto attended = [](auto x) { return cg::sum(cg::attention(cg::slice<0, 0, 16>(x), x, x)); };
  constexpr auto scanned = [](auto x) {
    return cg::sum(cg::scan<2>([](auto s) { return cg::sin(s) * cg::cos(s); }, x));
  };
  using X = cg::Tensor<float, 20'000, 2>;
  const auto x = std::make_unique<X>();
  const auto gradient = std::make_unique<X>();
  const auto for_attention = std::make_unique<cg::TrainingWorkspace<decltype(attended), X>>();
  const auto for_scan = std::make_unique<cg::TrainingWorkspace<decltype(scanned), X>>();
  float by_attention = 0;
  int token = 0;

  run_on_stack(short_stack, [&] {
    cg::value_and_grad(*for_attention, *gradient, attended, *x);
    by_attention = cg::sum(*gradient);
    cg::value_and_grad(*for_scan, *gradient, scanned, *x);
    (*x)[12'345] = 1;
    cg::Random random{1};
    token = cg::sample(*x, {.top_k = 1}, random);
  });
  CHECK(gap(by_attention, 32) < 1e-4);
  CHECK(cg::mean(*gradient) == 2);
  CHECK(token == 12'345);
}

TEST_CASE("a call without a workspace takes the stated bytes of stack") {
  using Net = cg::MLP<32, 256, 256, 4>;
  using X = cg::Tensor<float, 128, 32>;
  using Y = cg::Tensor<float, 128, 4>;
  const auto net = std::make_unique<Net>();
  const auto optimizer = std::make_unique<cg::SGD<Net>>();
  const auto x = std::make_unique<X>();
  const Y y;
  const auto check = [](std::size_t stated, const std::function<void()>& call) {
    const std::size_t used = stack_used_by(call);
    INFO("stated " << stated << ", used " << used);
    CHECK(used + 4096 > stated);
    CHECK(used < stated + (std::size_t{48} * 1024));
  };
  check(cg::inference_workspace_bytes<Net, X>, [&] { net->layer<4>().bias(0) = (*net)(*x)[0]; });
  check(cg::training_workspace_bytes<decltype(squared_error), Net, X, Y>,
        [&] { cg::train_step(squared_error, *net, *optimizer, *x, y); });
}

TEST_CASE("each call that may outgrow the stack has a form with a workspace") {
  constexpr auto f = [](auto a, auto b) { return cg::sum(cg::sin(a) * b); };
  const auto a = random_tensor<double, 3>(1);
  cg::Workspace<double, 1000> workspace;
  cg::Tensor<double, 3> by_a;
  double by_b = 0;
  const double value = cg::value_and_grad<1, 0>(workspace, std::tie(by_b, by_a), f, a, 2.0);
  CHECK(std::tuple{value, by_a, by_b} == cg::value_and_grad<0, 1>(f, a, 2.0));

  const auto net = initialized<cg::Linear<3, 3, double>>();
  cg::Linear<3, 3, double> product;
  cg::hvp(workspace, product, squared_error, net, net, a, a);
  CHECK(numbers_of(product) == numbers_of(cg::hvp(squared_error, net, net, a, a)));
}
