// The tables of docs/porting.md on losses, optimizers, gradients and data, against porting_training.py.
#include <constgrad/io/safetensors.hpp>
#include <constgrad/train/fit.hpp>
#include <constgrad/train/predict.hpp>

#include "pytorch/porting.hpp"

namespace {

using Net = cg::Linear<4, 1, double>;
using Four = Reals<4>;
using Point = Reals<2>;

constexpr auto loss = [](const auto& net, auto x, auto y) { return cg::mse(cg::item<1, 0>(net(x)), y); };

/// The twin of `Problem` in porting_training.py.
struct Problem {
  Net net;
  Reals<6, 4> x;
  Reals<6> y;

  explicit Problem(Row& row) : net(row.read<Net>("start")), x(row.read<Reals<6, 4>>("x")), y(row.read<Reals<6>>("y")) {}

  [[nodiscard]] auto inputs(std::size_t first = 0) const { return cg::view<2, 4>(&x(first, 0)); }
  [[nodiscard]] auto targets(std::size_t first = 0) const { return cg::view<2>(&y(first)); }
  double step(auto& optimizer, std::size_t first = 0) {
    return cg::train_step(loss, net, optimizer, inputs(first), targets(first));
  }

  /// Without shuffling, whose order cannot be PyTorch's.
  void fit(std::size_t row_count, cg::FitOptions options) {
    options.shuffle = false;
    options.progress = nullptr;
    const std::span<const double> first_x(x.data(), 4 * row_count);
    const std::span<const double> first_y(y.data(), row_count);
    cg::SGD optimizer{net, {.learning_rate = 0.1}};
    cg::fit<2>(loss, net, optimizer, cg::Dataset{cg::rows<4>(first_x), cg::rows<>(first_y)}, options);
  }
};

std::vector<double> factors(auto schedule) {
  std::vector<double> first_nine(9);
  for (std::size_t step = 0; step < first_nine.size(); ++step) first_nine[step] = schedule(step);
  return first_nine;
}

template <class T>
void check_confident_logits(Row& row) {
  const cg::Tensor<T, 4> x{40, 40, -40, -40};
  const cg::Tensor<T, 4> y{1, 0, 0, 1};
  constexpr auto total = [](auto logits, auto targets) {
    return cg::binary_cross_entropy_with_logits<cg::Reduce::sum>(logits, targets);
  };
  row.check("exact/losses", cg::binary_cross_entropy_with_logits<cg::Reduce::none>(x, y));
  row.check("exact/slopes", std::get<1>(cg::value_and_grad(total, x, y)));
}

constexpr auto to_scalar = [](auto x) { return cg::sum(x * x) * cg::sum(cg::sin(x)); };
constexpr auto to_vector = [](auto x) { return cg::concat(x * cg::sum(x), cg::relu(x)); };
constexpr auto elementwise = [](auto x) { return x * cg::sin(x); };
constexpr auto smooth = [](auto state, auto x, auto rate) { return (state * rate) + x; };

struct Softsign {
  static constexpr std::string_view name = "softsign";
  static constexpr auto value(auto x) { return x / (1 + cg::abs(x)); }
  static constexpr auto slope(auto /*x*/, auto y) { return cg::square(1 - cg::abs(y)); }
};

void covered_by_ten_steps(Row& row) {
  row.covered_by("pytorch/training_test.cpp", "PyTorch agrees on outputs, gradients and ten steps of each optimizer");
}

void covered_by_two_ranks(Row& row) {
  row.covered_by("parallel/ranks.cpp", "two ranks equal one process, with different numbers of rows and tokens");
}

}  // namespace

PORTING_ROW("`F.mse_loss`, `F.l1_loss`, `F.huber_loss`", "`mse`, `l1`, `huber`") {
  row.check_gradients<Four, Four>("mse", [](auto x, auto y) { return cg::mse(x, y); });
  row.check_gradients<Four, Four>("l1", [](auto x, auto y) { return cg::l1(x, y); });
  row.check_gradients<Four, Four>("huber", [](auto x, auto y) { return cg::huber(x, y); });
}

PORTING_ROW("`F.binary_cross_entropy_with_logits`", "The same name") {
  row.check_gradients<Four, Four>("mean", [](auto x, auto y) { return cg::binary_cross_entropy_with_logits(x, y); });
  row.least_size = 0;
  check_confident_logits<double>(row);
  row.tolerance = 1e-5;
  check_confident_logits<float>(row);
}

PORTING_ROW("`F.cross_entropy(x, y, ignore_index=0, label_smoothing=0.1)`",
            "`cross_entropy(x, y, {.ignore_index = 0, .label_smoothing = 0.1})`") {
  row.check_gradients<Reals<3, 3>, Integers<3>>("plain", [](auto x, auto y) { return cg::cross_entropy(x, y); });
  row.check_gradients<Reals<3, 3>, Integers<3>>(
      "options", [](auto x, auto y) { return cg::cross_entropy(x, y, {.ignore_index = 0, .label_smoothing = 0.1}); });
}

PORTING_ROW("`reduction=\"sum\"`, `reduction=\"none\"`", "`mse<Reduce::sum>`, `mse<Reduce::none>`") {
  row.check_gradients<Four, Four>("sum", [](auto x, auto y) { return cg::mse<cg::Reduce::sum>(x, y); });
  row.check_gradients<Four, Four>("none", [](auto x, auto y) { return cg::mse<cg::Reduce::none>(x, y); });
}

PORTING_ROW("`(losses * mask).sum() / mask.sum()`",
            "`weighted_mean(losses, mask)`, for a mask of the losses' shape. A smaller one weighs whole rows") {
  constexpr auto masked = [](auto losses, auto mask) { return cg::weighted_mean(losses, mask); };
  row.check_gradients<Four, cg::Tensor<bool, 4>>("mask", masked);
  row.check_gradients<Four, cg::Tensor<bool, 4>>("left_out", masked);
}

PORTING_ROW("`optim.SGD(net.parameters(), lr=0.1, momentum=0.9)`",
            "`SGD optimizer{net, {.learning_rate = 0.1f, .momentum = 0.9f}}`") {
  covered_by_ten_steps(row);
}

PORTING_ROW("`optim.Adam`, `optim.AdamW`; `betas`, `eps`", "`Adam`, `AdamW`; `beta1`, `beta2`, `epsilon`") {
  covered_by_ten_steps(row);
  const auto check_steps = [&](const std::string& name, auto optimizer) {
    Problem problem(row);
    for (int step = 0; step < 3; ++step) {
      optimizer.step(problem.net,
                     std::get<1>(cg::value_and_grad(loss, problem.net, problem.inputs(), problem.targets())));
    }
    row.check(name, problem.net);
  };
  check_steps("Adam", cg::Adam<Net>{{.learning_rate = 0.1, .beta1 = 0.5, .beta2 = 0.75, .epsilon = 0.01}});
  check_steps("AdamW", cg::AdamW<Net>{{.learning_rate = 0.1, .beta1 = 0.5, .beta2 = 0.75, .epsilon = 0.01}});
}

PORTING_ROW("`zero_grad()`, `backward()`, `step()`", "`train_step(loss, net, optimizer, x, y)`") {
  Problem problem(row);
  cg::SGD optimizer{problem.net};
  row.check("losses", std::vector{problem.step(optimizer), problem.step(optimizer), problem.step(optimizer)});
  row.check("end", problem.net);
}

PORTING_ROW("`clip_grad_norm_(net.parameters(), 1)`",
            "The option `.max_gradient_norm = 1`; `gradient_norm(gradient)` measures") {
  for (const int limit : {1, 1000}) {
    Problem problem(row);
    const auto [value, gradient] = cg::value_and_grad(loss, problem.net, problem.inputs(), problem.targets());
    row.check("norm", cg::gradient_norm(gradient));
    cg::SGD optimizer{problem.net, {.learning_rate = 0.1, .max_gradient_norm = static_cast<double>(limit)}};
    problem.step(optimizer);
    row.check(std::to_string(limit), problem.net);
  }
}

PORTING_ROW("`param_groups[0][\"lr\"] = rate`", "`optimizer.options.learning_rate = rate`") {
  Problem problem(row);
  cg::SGD optimizer{problem.net, {.momentum = 0.9}};
  for (const double rate : {0.1, 0.0, 0.02}) {
    optimizer.options.learning_rate = rate;
    problem.step(optimizer);
  }
  row.check("end", problem.net);
}

PORTING_ROW("`StepLR(step_size, gamma)`", "`schedule::Step{step_size, gamma}`") {
  row.check("step", factors(cg::schedule::Step{3, 0.25}));
  row.check("zero", factors(cg::schedule::Step{3, 0}));
}

PORTING_ROW("`ExponentialLR(gamma)`", "`schedule::Step{1, gamma}`") {
  row.check("exponential", factors(cg::schedule::Step{1, 0.9}));
}

PORTING_ROW("`CosineAnnealingLR(T_max, eta_min)`",
            "`schedule::Cosine{.steps = T_max, .floor = eta_min / lr}`. It stays at the floor afterwards") {
  constexpr cg::schedule::Cosine schedule{.steps = 8, .floor = 0.05 / 0.5};
  row.check("cosine", factors(schedule));
  row.expect(schedule(12) == schedule.floor, "the rate rises again");
}

PORTING_ROW("`LinearLR(1 / n, 1, n - 1)`; `LinearLR(1, end_factor, n)`",
            "`schedule::WarmUp{n}`; `schedule::Linear{.steps = n, .floor = end_factor}`") {
  row.check("rise", factors(cg::schedule::WarmUp{5}));
  row.check("fall", factors(cg::schedule::Linear{.steps = 6, .floor = 0.25}));
}

PORTING_ROW("`LambdaLR`", "Any function of the step") {
  Problem problem(row);
  problem.fit(6, {.epochs = 1, .schedule = [](std::uint64_t step) { return 1 / static_cast<double>(1 + step); }});
  row.check("end", problem.net);
}

PORTING_ROW("`scheduler.step()`",
            "`fit`'s option `schedule`, or set the rate to `base * schedule(optimizer.steps())`") {
  constexpr cg::schedule::Step schedule{2, 0.5};
  Problem fitted(row);
  fitted.fit(6, {.epochs = 1, .schedule = schedule});
  row.check("end", fitted.net);

  Problem by_hand(row);
  cg::SGD optimizer{by_hand.net};
  for (const std::size_t first : {0U, 2U, 4U}) {
    optimizer.options.learning_rate = 0.1 * schedule(optimizer.steps());
    by_hand.step(optimizer, first);
  }
  row.check("end", by_hand.net);
}

PORTING_ROW("`requires_grad=True`", "Name the arguments' positions: `value_and_grad<0, 2>(f, ...)`") {
  const auto [y, da, dc] = cg::value_and_grad<0, 2>([](auto a, auto b, auto c) { return a * b / c; }, 2.0, -3.0, 0.5);
  row.check("y_da_dc", std::vector{y, da, dc});
}

PORTING_ROW("`loss.backward()`, then `p.grad`",
            "`auto [value, gradient] = value_and_grad(loss, net, x, y)`; the gradient is a model") {
  const Problem problem(row);
  const auto [value, gradient] = cg::value_and_grad(loss, problem.net, problem.inputs(), problem.targets());
  row.check("value", value);
  row.check("gradient", gradient);
}

PORTING_ROW("Several `backward()` for one `step()`",
            "`accumulate_grad`, then `optimizer.step(net, gradient)` and `zero_grad(gradient)`") {
  Problem problem(row);
  cg::SGD optimizer{problem.net, {.learning_rate = 0.1}};
  Net gradient;
  for (int step = 0; step < 2; ++step) {
    for (const std::size_t first : {0U, 2U}) {
      cg::accumulate_grad(gradient, loss, problem.net, problem.inputs(first), problem.targets(first));
    }
    optimizer.step(problem.net, gradient);
    cg::zero_grad(gradient);
  }
  row.check("end", problem.net);
}

PORTING_ROW("`x.detach()`", "`stop_gradient(x)`") {
  row.check_gradients<Point>("detach", [](auto x) { return x * cg::stop_gradient(x); });
}

PORTING_ROW("`torch.no_grad()`", "Nothing: `net(x)` and `evaluate` have no backward code") {
  row.check_calls<Net, Reals<2, 4>>("net", [](const Net& net, auto x) { return net(x); });
}

PORTING_ROW("`autograd.grad(..., create_graph=True)`",
            "`grad` or `derivative` [inside the loss](derivatives.md#inside-a-loss)") {
  row.check_gradients<Point>("penalty", [](auto x) { return cg::sum(cg::square(cg::grad(to_scalar, x))); });
  row.check_gradients<Point>("derivative", [](auto x) { return cg::derivative(elementwise, x); });
}

PORTING_ROW("`func.grad(f)(x)`; `func.grad_and_value(f)(x)`",
            "`grad(f, x)`; `value_and_grad(f, x)`, with the value first") {
  row.check_calls<Point>("grad", [](auto x) { return cg::grad(to_scalar, x); });
  row.check_calls<Point>("value", [](auto x) { return std::get<0>(cg::value_and_grad(to_scalar, x)); });
  row.check_calls<Point>("gradient", [](auto x) { return std::get<1>(cg::value_and_grad(to_scalar, x)); });
}

PORTING_ROW("`func.jvp(f, (x,), (v,))`; `func.vjp(f, x)` and its function on `u`", "`jvp(f, x, v)`; `vjp(f, x, u)`") {
  row.check_calls<Point, Point>("jvp", [](auto x, auto v) {
    const auto [y, dy] = cg::jvp(to_vector, x, v);
    return cg::stack(y, dy);
  });
  row.check_calls<Point, Four>("vjp", [](auto x, auto u) {
    const auto [y, dx] = cg::vjp(to_vector, x, u);
    return cg::concat(y, dx);
  });
}

PORTING_ROW("`func.jacrev(f)(x)`, `func.jacfwd(f)(x)`; `func.hessian(f)(x)`", "`jacobian(f, x)`; `hessian(f, x)`") {
  constexpr auto jacobian = [](auto x) { return cg::jacobian(to_vector, x); };
  row.check_calls<Point>("jacrev", jacobian);
  row.check_calls<Point>("jacfwd", jacobian);
  row.check_calls<Point>("hessian", [](auto x) { return cg::hessian(to_scalar, x); });
}

PORTING_ROW("`autograd.functional.hvp(f, x, v)[1]`", "`hvp(f, x, v)`") {
  row.check_calls<Point, Point>("hvp", [](auto x, auto v) { return cg::hvp(to_scalar, x, v); });
}

PORTING_ROW("`func.functional_call`", "Nothing: a model is already an argument") {
  row.check_calls<Net, Reals<2, 4>>("net",
                                    [](const Net& other, auto x) { return cg::evaluate(cg::forward, other, x); });
}

PORTING_ROW("`autograd.Function`, `gradcheck`",
            "[An operation](extending.md#an-elementwise-operation), `check_gradient`") {
  row.check_gradients<Point>("softsign", [](auto x) { return cg::apply<Softsign>(x); });
  constexpr auto total = [](auto x) { return cg::sum(cg::apply<Softsign>(x)); };
  row.check("passes", static_cast<bool>(cg::check_gradient(total, Point{0.75, -1.5})));
}

PORTING_ROW("A Python loop over time", "[`scan`](sequences.md#scan)") {
  row.check_gradients<Point, Reals<3, 2>, double>(
      "loop", [](auto state, auto inputs, auto rate) { return cg::scan(smooth, state, inputs, rate); });
}

PORTING_ROW("`TensorDataset(x, y)`", "`Dataset{rows<4>(x), rows<>(y)}`") {
  const Problem problem(row);
  const cg::Dataset data{cg::rows<4>(problem.x), cg::rows<>(problem.y)};
  row.check("size", data.size());
  row.check("fourth_x", std::get<0>(data.arrays()).at<1>(3));
  row.check("fourth_y", std::get<1>(data.arrays()).at<1>(3));
}

PORTING_ROW("`DataLoader(data, 32, shuffle=True)` and the loop over epochs",
            "[`fit<32>(loss, net, optimizer, data, {.epochs = 5})`](training.md)") {
  row.covered_by("train/fit_test.cpp", "shuffling follows the seed, and a schedule the step");
  Problem problem(row);
  problem.fit(5, {.epochs = 5});
  row.check("end", problem.net);
}

PORTING_ROW("A loop of predictions", "`predict(net, rows<4>(x))`") {
  const Problem problem(row);
  row.check("predictions", cg::predict(problem.net, cg::rows<4>(problem.x)));
}

PORTING_ROW("`save_file(net.state_dict(), path)`, of safetensors", "[`save(net, path)`](weights.md)") {
  // round_trip.py loads into PyTorch what this program saves.
  row.covered_by("pytorch/export_for_pytorch.cpp", "cg::save");
  row.covered_by("pytorch/round_trip.py", "model.load_state_dict");
}

PORTING_ROW("`net.load_state_dict(load_file(path))`; `strict=False`", "`load(net, path)`; `{.partial = true}`") {
  covered_by_ten_steps(row);
  cg::Sequential<cg::Linear<3, 3>, cg::Linear<3, 3>> net;
  const auto path = from_pytorch("f32.safetensors");
  row.expect(!error_of([&] { cg::load(net, path); }).empty(), "a strict load takes a file of other layers");
  const cg::LoadReport report = cg::load(net, path, {.partial = true});
  for (const std::string& name : report.missing) row.check("missing." + name, 1);
  for (const std::string& name : report.unexpected) row.check("unexpected." + name, 1);
}

PORTING_ROW("`torch.save` of the model's and optimizer's states",
            "`save_checkpoint`, `load_checkpoint`. PyTorch's optimizer state is not read") {
  row.covered_by("io/safetensors_test.cpp", "a resumed run equals an unbroken one, bit for bit");
}

PORTING_ROW("`torch.set_num_threads(4)`",
            "[`Threads threads{4}`](parallel.md#threads), as the first argument of `train_step`, `fit` or `predict`") {
  row.covered_by("parallel/threads_test.cpp", "a split step equals a whole one, and repeats to the bit");
  row.covered_by("parallel/threads_test.cpp", "fit and predict on threads equal those without");
}

PORTING_ROW("`init_process_group`, `DistributedDataParallel`; `torchrun`",
            "[`Ranks ranks`](parallel.md#mpi), as the first argument of `train_step` or `fit`; `mpirun`") {
  covered_by_two_ranks(row);
}

PORTING_ROW("`dist.get_rank()`, `get_world_size()`, `all_reduce`",
            "`ranks.rank()`, `ranks.rank_count()`, `ranks.sum(span)`") {
  covered_by_two_ranks(row);
}

PORTING_ROW("`DistributedSampler`", "`fit<Batch>(ranks, ...)`, where `Batch` counts the rows of all ranks together") {
  row.covered_by("parallel/ranks.cpp", "fit shards the data, and only the first rank has the checkpoint");
}

PORTING_ROW("`net.cuda()`", "[Launchers](cuda.md#launchers) for small networks") {
  row.covered_by("cuda/tasks_test.cpp", "sums over threads, warps and a block make the step of the whole batch");
  row.covered_by("cuda/gpu.cu", "void check_predictor");
  row.covered_by("cuda/gpu.cu", "void check_trainer");
}
