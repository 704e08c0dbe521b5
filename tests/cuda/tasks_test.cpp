// The launchers' indexing and reductions, with the host's loops and threads in place of the GPU's.
#include <barrier>
#include <constgrad/cuda/tasks.hpp>
#include <numeric>
#include <thread>

#include "support/testing.hpp"

namespace {

using Net = cg::MLP<3, 20, 4>::with<cg::Tanh>::as<double>;
using Member = cg::detail::Member<Net, cg::Adam<Net>>;

constexpr std::size_t rows = 37;
const auto xs = random_tensor<double, rows, 3>(1);

/// A step of `Trainer` on warps of four threads.
template <class Loss, class... R>
void emulate_step(Loss /*loss*/, Member& member, std::size_t warps, R... arrays) {
  using Tasks = cg::detail::RowTasks<Loss, Net, R...>;
  std::vector<double> memory(Tasks::memory_size(rows, warps));
  const auto shared = Tasks::shared(memory.data(), rows);
  Tasks::Worker::for_each_phase([&]<std::size_t Phase>(cg::kernels::Constant<Phase>) {
    typename Tasks::template Once<2 * Phase>{}(0, shared, &member.model, arrays...);
    constexpr std::size_t count = Tasks::template sum_count<Phase>;
    std::fill_n(shared.sums_of_warp(0), warps * Tasks::totals_size, 0.0);
    for (std::size_t thread = 0; thread < 4 * warps; ++thread) {
      cg::Tensor<double, Tasks::Worker::size> own;
      Tasks::template add_rows<Phase>(own.data(), thread, 4 * warps, shared, member.model, arrays...);
      for (std::size_t i = 0; i < count; ++i)
        shared.sums_of_warp(thread / 4)[i] += own[Tasks::template first_sum<Phase> + i];
    }
    for (std::size_t i = 0; i < count; ++i) typename Tasks::template OverWarps<Phase>{}(i, shared, warps);
  });
  typename Tasks::template Once<2 * Tasks::Worker::phases>{}(0, shared, &member.model, arrays...);

  std::array<double, 3> terms{};
  std::barrier meeting(terms.size());
  std::vector<std::jthread> block;
  block.reserve(terms.size());
  for (std::size_t thread = 0; thread < terms.size(); ++thread) {
    block.emplace_back([&, thread] {
      Tasks::step(thread, terms.size(), member, memory.data(), [&](double term) {
        terms[thread] = term;
        meeting.arrive_and_wait();
        const double total = std::accumulate(terms.begin(), terms.end(), 0.0);
        meeting.arrive_and_wait();
        return total;
      });
    });
  }
}

}  // namespace

TEST_CASE("a thread predicts its own row") {
  const auto net = initialized<Net>();
  cg::Tensor<double, rows, 4> y;
  for (std::size_t row = 0; row < rows; ++row)
    cg::detail::predict_row(row, net, cg::cuda::Rows<double, 3>{xs.data(), rows}, y.data());
  CHECK(gap(y, net(xs)) < 1e-15);
}

TEST_CASE("a member of a population trains on its own rows") {
  const auto own = random_tensor<double, 5, 2, 3>(2);
  const auto shared = random_tensor<double, 2, 4>(3);
  std::vector<Member> members(5);
  for (std::size_t i = 0; i < members.size(); ++i) {
    cg::detail::StartMember{}(i, members.data(), 10, {.learning_rate = 0.1});
    cg::detail::TrainMember<std::remove_const_t<decltype(squared_error)>>{}(
        i, members.data(), 2, cg::cuda::Rows<double, 2, 3>{own.data(), 5}, shared);
    const auto own_rows = cg::view<2, 3>(&own(i, 0, 0));
    auto net = initialized<Net>(10 + i);
    cg::Adam optimizer{net, {.learning_rate = 0.1}};
    cg::train_step(squared_error, net, optimizer, own_rows, shared);
    CHECK(gap(members[i].loss, cg::train_step(squared_error, net, optimizer, own_rows, shared)) < 1e-14);
    CHECK(gap(numbers_of(members[i].model), numbers_of(net)) < 1e-12);
  }
}

TEST_CASE("sums over threads, warps and a block make the step of the whole batch") {
  auto labels = random_tensor<int, rows>(4, 0, 4);
  labels[0] = labels[20] = -100;
  const cg::cuda::Rows<int> y{labels.data(), rows};
  for (const std::size_t warps : {1U, 3U, 12U}) {
    Member expected{initialized<Net>(), cg::Adam<Net>{{.epsilon = 0.01, .max_gradient_norm = 0.02}}, 0};
    Member actual = expected;
    emulate_step(classification, actual, warps, cg::cuda::Rows<double, 3>{xs.data(), rows}, y);
    CHECK(gap(actual.loss, cg::train_step(classification, expected.model, expected.optimizer, xs, labels)) < 1e-14);
    auto bad = xs;
    bad(36, 0) = not_a_number;
    emulate_step(classification, actual, warps, cg::cuda::Rows<double, 3>{bad.data(), rows}, y);
    CHECK((std::isnan(actual.loss) && actual.optimizer.steps() == 1 && actual.optimizer.skipped_steps() == 1));
    CHECK(gap(numbers_of(actual.model), numbers_of(expected.model)) < 1e-14);
  }
}

TEST_CASE("a GPU's step on a root of a sum is that of the whole batch") {
  constexpr auto loss = [](const auto& net, auto x) { return cg::sqrt(cg::sum(cg::square(net(x)))); };
  Member expected{initialized<Net>(), cg::Adam<Net>{{.epsilon = 0.01}}, 0};
  Member actual = expected;
  emulate_step(loss, actual, 3, cg::cuda::Rows<double, 3>{xs.data(), rows});
  CHECK(gap(actual.loss, cg::train_step(loss, expected.model, expected.optimizer, xs)) < 1e-14);
  CHECK(gap(numbers_of(actual.model), numbers_of(expected.model)) < 1e-14);
}
