#include <constgrad/io/safetensors.hpp>

#include "pytorch/classifier.hpp"
#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

template <class T>
struct Training {
  using Net = Classifier<T>;
  BOOST_HANA_DEFINE_STRUCT(Training, (Net, model), (Net, gradient), (Net, sgd), (Net, momentum), (Net, adam),
                           (Net, adamw), (Net, clipped), (cg::Buffer<T, 7, 3>, x), (cg::Buffer<T, 7>, labels),
                           (cg::Buffer<T, 7, 4>, y), (cg::Buffer<T>, loss));
};

}  // namespace

TEMPLATE_TEST_CASE("PyTorch agrees on outputs, gradients and ten steps of each optimizer", "", float, double) {
  using T = TestType;
  using Net = Classifier<T>;
  const double tolerance = sizeof(T) == 4 ? 1e-5 : 1e-12;
  Training<T> expected;
  cg::load(expected, from_pytorch("training.safetensors"));
  const auto x = expected.x.tensor();
  const cg::Tensor<int, 7> labels(expected.labels.tensor());
  CHECK(gap(expected.model(x), expected.y.tensor()) < tolerance);
  const auto [loss, gradient] = cg::value_and_grad(classification, expected.model, x, labels);
  CHECK(gap(loss, expected.loss()) < tolerance);
  CHECK(gap(numbers_of(gradient), numbers_of(expected.gradient)) < tolerance);

  const auto check_steps = [&](auto optimizer, const Net& after, cg::schedule::Cosine schedule = {.floor = 1}) {
    Net net = expected.model;
    const T rate = optimizer.options.learning_rate;
    for (std::uint64_t step = 0; step < 10; ++step) {
      optimizer.options.learning_rate = rate * static_cast<T>(schedule(step));
      cg::train_step(classification, net, optimizer, x, labels);
    }
    CHECK(gap(numbers_of(net), numbers_of(after)) < tolerance);
  };
  constexpr auto tenth = static_cast<T>(0.1);
  constexpr auto hundredth = static_cast<T>(0.01);
  check_steps(cg::SGD<Net>{{.learning_rate = tenth}}, expected.sgd);
  check_steps(cg::SGD<Net>{{.learning_rate = tenth, .momentum = static_cast<T>(0.9), .weight_decay = hundredth}},
              expected.momentum);
  check_steps(cg::Adam<Net>{{.learning_rate = hundredth, .weight_decay = hundredth}}, expected.adam);
  check_steps(cg::AdamW<Net>{{.learning_rate = hundredth}}, expected.adamw);
  check_steps(cg::AdamW<Net>{{.learning_rate = hundredth, .max_gradient_norm = tenth}}, expected.clipped, {10});
}
