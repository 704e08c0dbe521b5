#include <pthread.h>

#include <functional>
#include <memory>

#include "support/allocations.hpp"
#include "support/testing.hpp"

namespace {

void run_on_stack(std::size_t bytes, std::function<void()> action) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, bytes);
  pthread_t thread{};
  const auto call = [](void* function) -> void* { return (*static_cast<std::function<void()>*>(function))(), nullptr; };
  REQUIRE(pthread_create(&thread, &attributes, call, &action) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

}  // namespace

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

TEST_CASE("a model of 12 MB trains on a stack of 512 KB") {
  using Net = cg::MLP<1024, 2048, 512>;
  using X = cg::Tensor<float, 2, 1024>;
  using Y = cg::Tensor<float, 2, 512>;
  float before = 0;
  float after = 0;
  run_on_stack(512 << 10, [&] {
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
