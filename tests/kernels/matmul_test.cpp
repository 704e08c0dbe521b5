// Every strategy against the definition, in all layouts and ways of starting.
#include "support/testing.hpp"

namespace {

using cg::kernels::Product;
using cg::kernels::Start;

template <class T>
void check_product(const Product& p, void (*multiply)(T*, const T*, const T*, const T*)) {
  cg::Random random{p.rows + p.depth};
  const auto draw = [&](std::size_t count) {
    std::vector<T> numbers(count);
    for (T& number : numbers) number = random.uniform<T>() - T{0.5};
    return numbers;
  };
  const std::vector<T> a = draw(p.a_extent());
  const std::vector<T> b = draw(p.b_extent());
  const std::vector<T> bias = draw(p.columns);
  std::vector<T> c = draw(((p.rows - 1) * p.c_row) + p.columns);
  std::vector<double> expected(c.begin(), c.end());
  for (std::size_t i = 0; i < p.rows; ++i) {
    for (std::size_t j = 0; j < p.columns; ++j) {
      double& sum = expected[(i * p.c_row) + j];
      if (p.start != Start::result) sum = p.start == Start::bias ? bias[j] : 0;
      for (std::size_t k = 0; k < p.depth; ++k) sum += static_cast<double>(a[p.a.at(i, k)]) * b[p.b.at(k, j)];
    }
  }
  multiply(c.data(), a.data(), b.data(), bias.data());
  INFO(p.rows << " x " << p.columns << " x " << p.depth << ", strides " << p.a.row << " and " << p.b.row);
  CHECK(gap(c, expected) < 64 * std::numeric_limits<T>::epsilon());
}

template <class T, Product P>
void check_product() {
  check_product<T>(P, [](T* c, const T* a, const T* b, const T* bias) { cg::kernels::matmul<P>(c, a, b, bias); });
}

/// The three products of a layer; the start changes with the sizes.
template <class T, std::size_t M, std::size_t N, std::size_t K>
void check_layouts() {
  check_product<T, Product{M, N, K, {K, 1}, {N, 1}, N, static_cast<Start>((M + N + K) % 3)}>();
  check_product<T, Product{M, N, K, {K, 1}, {1, K}, N, static_cast<Start>((M + N + K + 1) % 3)}>();
  check_product<T, Product{M, N, K, {1, M}, {N, 1}, N, static_cast<Start>((M + N + K + 2) % 3)}>();
}

}  // namespace

TEMPLATE_TEST_CASE("matrix products are right at sizes around the vector width", "", float, double) {
  check_layouts<TestType, 1, 1, 1>();
  check_layouts<TestType, 2, 2, 3>();  // With AVX-512, this has shuffles that g++ 12 gets wrong in double.
  check_layouts<TestType, 4, 4, 3>();
  check_layouts<TestType, 5, 3, 2>();
  check_layouts<TestType, 3, 1, 4>();
  check_layouts<TestType, 1, 7, 3>();
  check_layouts<TestType, 6, 5, 1>();
  check_layouts<TestType, 1, 1, 70>();
  check_layouts<TestType, 1, 135, 17>();
  check_layouts<TestType, 33, 1, 9>();
  check_layouts<TestType, 7, 3, 47>();
  check_layouts<TestType, 13, 15, 16>();
  check_layouts<TestType, 9, 17, 33>();
}

TEST_CASE("large products are cut into panels, and strided ones leave the gaps alone") {
  check_layouts<float, 50, 260, 140>();
  check_product<float, Product{5, 6, 7, {11, 1}, {9, 1}, 8, Start::result}>();
  check_product<float, Product{5, 2, 20, {21, 1}, {1, 23}, 3, Start::zero}>();
}
