#include <numeric>
#include <utility>

#include "support/testing.hpp"

namespace {

template <class T, std::size_t Count>
void check_partial_pack() {
  using Lanes = cg::simd::Lanes<T, cg::simd::native_width<T>, Count>;
  std::vector<T> source(Count);
  std::iota(source.begin(), source.end(), T{1});
  std::vector<T> destination(Count + 1, -1);
  Lanes::store(destination.data(), Lanes::load(source.data()));
  CHECK(std::equal(source.begin(), source.end(), destination.begin()));
  CHECK(destination.back() == -1);
  CHECK(cg::simd::fold(Lanes::load(source.data()), cg::kernels::Plus{}) ==
        std::accumulate(source.begin(), source.end(), T{0}));
}

}  // namespace

TEMPLATE_TEST_CASE("a partial pack of any length moves just its own numbers", "", float, double) {
  []<std::size_t... I>(std::index_sequence<I...>) {
    (check_partial_pack<TestType, I + 1>(), ...);
  }(std::make_index_sequence<cg::simd::native_width<TestType>>{});
}

TEMPLATE_TEST_CASE("the software square root equals the processor's", "", float, double) {
  cg::Random random{5};
  int wrong = 0;
  for (int i = 0; i < 20000; ++i) {
    const TestType x = std::ldexp(random.uniform<TestType>(), static_cast<int>(random.below(250)) - 135);
    wrong += cg::simd::exact_sqrt(x) == std::sqrt(x) ? 0 : 1;
  }
  CHECK(wrong == 0);
}
