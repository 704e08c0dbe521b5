// All ways to a derivative give the same one, and dropout masks depend only on what they should.
#include <tuple>

#include "support/testing.hpp"

namespace {

const cg::DropoutKey given_key{3, 4};

/// `f` gives a scalar. Stacking copies of it makes `jacobian` take forward mode, where that is possible.
template <class F, class X, class... Others>
void check_agreement(F f, const X& x, const Others&... others) {
  const auto expected = std::get<1>(cg::value_and_grad(f, x, others...));
  for (const double slope : expected) CHECK(std::isfinite(slope));
  CHECK(gap(cg::grad(f, x, others...), expected) < 1e-14);
  CHECK(gap(std::get<1>(cg::vjp(f, x, 1.0, others...)), expected) < 1e-14);
  constexpr auto copies = [](auto... all) { return cg::broadcast_to<cg::Shape<X::size() + 1>>(F{}(all...)); };
  CHECK(gap(cg::item<0, 1>(cg::jacobian(copies, x, others...)), expected) < 1e-14);
}

}  // namespace

TEST_CASE("derivatives agree where a closed slope meets an infinite one") {
  check_agreement(
      [](auto x) {
        return cg::sum(cg::sqrt(cg::relu(x)) + cg::sqrt(cg::clamp(x, 0, 9)) + cg::sqrt(cg::maximum(x, 0)) +
                       cg::where(x > 0, cg::log(x), 0));
      },
      cg::Tensor<double, 2>{-1, 4});
}

TEST_CASE("derivatives agree through dropout, in a scan and in attention too") {
  check_agreement(
      [](auto x, auto key) { return weighted_sum(cg::dropout(cg::square(cg::dropout(x, 0.3, key)), 0.3, key)); },
      random_tensor<double, 9>(1), given_key);
  check_agreement(
      [](auto x, const auto& layer, auto key) {
        constexpr auto body = [](auto state, auto row, auto own) {
          return cg::dropout(cg::tanh(state + row), 0.3, own);
        };
        return weighted_sum(cg::scan(body, x[0], layer(x, key), key));
      },
      random_tensor<double, 3, 2>(2), initialized<cg::MultiheadAttention<2, 1, 30, double>>(), given_key);
}

TEST_CASE("dead code does not change a mask, and each step of a scan has its own") {
  cg::Tensor<double, 64> ones;
  ones.fill(1);
  constexpr auto with_dead_code = [](auto x, auto key) {
    [[maybe_unused]] const auto unused = cg::exp(cg::dropout(cg::tanh(x), 0.1, key));
    return cg::dropout(x, 0.5, key);
  };
  CHECK(cg::evaluate(with_dead_code, ones, given_key) == cg::dropout(ones, 0.5, given_key));

  constexpr auto with_metric = [](auto x, auto key) {
    const auto metric = cg::dropout(x, 0.1, key);
    return std::tuple{cg::dropout(x, 0.5, key), metric};
  };
  CHECK(std::get<0>(cg::evaluate(with_metric, ones, given_key)) == cg::dropout(ones, 0.5, given_key));

  constexpr auto body = [](auto /*state*/, auto x, auto key) { return cg::dropout(x, 0.5, key); };
  const auto masks = cg::scan<3>(body, ones, ones, given_key);
  CHECK(cg::item<0, 0>(masks) != cg::item<0, 1>(masks));
  CHECK(cg::item<0, 1>(masks) != cg::item<0, 2>(masks));
  CHECK(cg::sum(cg::scan<3>(body, ones, ones, cg::DropoutKey{})) == 3 * 64);
}
