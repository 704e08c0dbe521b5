// Operations that users add from their own files.
#include <constgrad/io/formula.hpp>

#include "support/testing.hpp"

namespace {

struct Softsign final {
  static constexpr std::string_view name = "softsign";
  static constexpr auto value(auto x) { return x / (1 + cg::abs(x)); }
  static constexpr auto slope(auto /*x*/, auto y) { return cg::square(1 - cg::abs(y)); }
};

struct WrongSquare {
  static constexpr std::string_view name = "wrong_square";
  static constexpr auto value(auto x) { return x * x; }
  static constexpr auto slope(auto x, auto /*y*/) { return cg::where(x > 0, 2 * x, 0.5); }
};

/// y[i] = x[i + 1] - x[i]
struct Difference final {
  static constexpr std::string_view name = "difference";
  template <std::size_t Length>
  static constexpr cg::Shape<Length - 1> shape(cg::Shape<Length> /*x*/) {
    return {};
  }
  template <class Y>
  static constexpr void forward(Y y, auto x) {
    cg::kernels::for_each_pack<typename Y::value_type, Y::size()>(
        [&](auto lanes, std::size_t i) { lanes.store(&y[i], lanes.load(&x[i + 1]) - lanes.load(&x[i])); });
  }
  static constexpr void backward(auto dy, auto /*y*/, auto /*x*/, auto dx) {
    for (std::size_t i = 0; i < dy.size(); ++i) {
      dx.add(i + 1, dy[i]);
      dx.add(i, -dy[i]);
    }
  }
};

/// Reports the width of the packs that it is given.
struct LaneCount {
  static constexpr std::string_view name = "lane_count";
  template <class Pack>
  static constexpr auto value(Pack /*x*/) {
    return Pack(Pack::width);
  }
};

}  // namespace

TEST_CASE("a user's elementwise operation is fused, vectorised, differentiated and printed") {
  constexpr auto f = [](auto w, auto x) { return cg::apply<Softsign>(w * x + 1); };
  STATIC_REQUIRE(std::tuple_size_v<cg::Trees<decltype(f), float, cg::Tensor<float, 40>>> == 1);
  STATIC_REQUIRE(cg::value_and_grad(f, 1.0, 2.0) == std::tuple{0.75, 0.125});
  CHECK(cg::apply<LaneCount>(cg::Tensor<float, 64>{})[0] == cg::simd::native_width<float>);
  CHECK(cg::formula(f, {"w", "x"}, 0.0, 0.0) == "softsign(w * x + 1)");
  using Net = cg::MLP<3, 9, 2>::with<cg::Activation<Softsign>>::as<double>;
  check_passes(cg::check_gradient(squared_error, initialized<Net>(), random_tensor<double, 4, 3>(1),
                                  random_tensor<double, 4, 2>(2)));
}

TEST_CASE("a user's tensor operation has its own shape rule") {
  STATIC_REQUIRE(cg::apply<Difference>(cg::Tensor<float, 3>{1, 4, 9}) == cg::Tensor<float, 2>{3, 5});
  constexpr auto f = [](auto x) { return cg::sum(cg::square(cg::apply<Difference>(x))); };
  check_passes(cg::check_gradient(f, random_tensor<double, 21>(1)));
  CHECK(cg::formula(f, {"x"}, cg::Tensor<float, 21>{}) == "sum<0>(square(difference(x)))");
}

TEST_CASE("the gradient checker names the worst parameter") {
  constexpr auto f = [](const auto& net) {
    return cg::sum(net.template layer<0>().weight) + cg::sum(cg::apply<WrongSquare>(net.template layer<2>().bias));
  };
  auto net = initialized<cg::MLP<20, 20, 3>::as<double>>();
  net.layer<2>().bias = {1, -2, -1};
  const cg::GradientCheck check = cg::check_gradient(f, net);
  CHECK_FALSE(check);
  CHECK(check.name == "2.bias");
  CHECK(check.position == 2);
  CHECK(check.computed == 0.5);
  CHECK(gap(check.numeric, -2) < 1e-8);
}
