// Seeded random programs, run by the compiled graph and by the dynamic one.
#include <utility>

#include "baselines/dynamic_graph.hpp"
#include "support/testing.hpp"

namespace {

/// Each turn overwrites one of four registers with a function of two, so results are reused, dropped and overwritten.
template <std::uint64_t Seed>
struct RandomProgram {
  template <class V>
  constexpr V operator()(V a, V b, V c) const {
    cg::Random random{Seed};
    V registers[]{a, b, c, V(0.5)};
    for (int turn = 0; turn < 40; ++turn) {
      const V x = registers[random.below(4)];
      const V y = registers[random.below(4)];
      V& result = registers[random.below(4)];
      switch (random.below(8)) {
        case 0:
          result = x + y;
          break;
        case 1:
          result = x * y - x;
          break;
        case 2:
          result = x / (y * y + 1.0);
          break;
        case 3:
          result = tanh(x * 0.5 + y);
          break;
        case 4:
          result = exp(sin(x)) - y;
          break;
        case 5:
          result = log(x * x + 2.0) * y;
          break;
        case 6:
          result = relu(x - 0.1) + result;
          break;
        default:
          result = x;
      }
    }
    return registers[0] + registers[1] * registers[2] - registers[3];
  }
};

template <std::uint64_t Seed>
void compare_with_oracle() {
  INFO("seed " << Seed);
  const auto x = random_tensor<double, 3>(Seed);
  const dynamic::Value<double> a = x[0];
  const dynamic::Value<double> b = x[1];
  const dynamic::Value<double> c = x[2];
  const auto expected = RandomProgram<Seed>{}(a, b, c);
  expected.backward();
  const auto [y, da, db, dc] = cg::value_and_grad<0, 1, 2>(RandomProgram<Seed>{}, x[0], x[1], x[2]);
  CHECK(gap(std::array{y, da, db, dc}, std::array{expected.number(), a.gradient(), b.gradient(), c.gradient()}) <
        1e-11);
}

}  // namespace

TEST_CASE("random programs agree with the dynamic graph") {
  []<std::uint64_t... Seed>(std::integer_sequence<std::uint64_t, Seed...>) {
    (compare_with_oracle<Seed>(), ...);
  }(std::make_integer_sequence<std::uint64_t, 12>{});
}
