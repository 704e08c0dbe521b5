#include "support/testing.hpp"

namespace {

template <class F>
struct Slope {
  constexpr auto operator()(auto x) const { return cg::grad(F{}, x); }
};
template <class F>
struct ForwardSlope {
  constexpr auto operator()(auto x) const { return cg::derivative(F{}, x); }
};

template <class F>
struct WeightedGradient {
  constexpr auto operator()(auto x) const { return weighted_sum(cg::grad(F{}, x)); }
};
template <class F>
struct Tangent {
  constexpr auto operator()(auto x, auto v) const { return std::get<1>(cg::jvp(F{}, x, v)); }
};

/// Both nested modes must give the engine's own gradient, and have gradients that match central differences.
template <class F, class X>
void check_second_order(F f, const X& x) {
  const auto gradient = std::get<1>(cg::value_and_grad(f, x));
  const auto v = x * x + 0.3;
  CHECK(gap(cg::evaluate(WeightedGradient<F>{}, x), weighted_sum(gradient)) < 1e-12);
  CHECK(gap(cg::evaluate(Tangent<F>{}, x, v), cg::sum(gradient * v)) < 1e-12);
  check_passes(cg::check_gradient(WeightedGradient<F>{}, x));
  check_passes(cg::check_gradient(Tangent<F>{}, x, v));
}

template <std::size_t In>
auto numeric_jacobian(auto f, cg::Tensor<double, In> x) {
  cg::Tensor<double, decltype(f(x))::size(), In> jacobian;
  for (std::size_t j = 0; j < In; ++j) {
    auto moved = x;
    moved[j] = x[j] + 1e-6;
    const auto above = f(moved);
    moved[j] = x[j] - 1e-6;
    const auto column = (above - f(moved)) / 2e-6;
    for (std::size_t i = 0; i < column.size(); ++i) jacobian(i, j) = column[i];
  }
  return jacobian;
}

template <std::size_t In, std::size_t Out>
void check_jacobian() {
  const auto net = initialized<typename cg::MLP<In, 6, Out>::template with<cg::Tanh>::template as<double>>();
  const auto x = random_tensor<double, In>(1);
  const auto expected = numeric_jacobian(net, x);
  CHECK(gap(cg::jacobian(net, x), expected) < 1e-9);
  // A concatenation keeps the passes from being one batch.
  CHECK(gap(cg::jacobian([](auto a, const auto& model) { return cg::concat(model(a)); }, x, net), expected) < 1e-9);
}

}  // namespace

TEST_CASE("derivatives nest in either mode, also in constant evaluation") {
  constexpr auto fifth = [](auto x) { return cg::pow(x, 5); };
  using F = decltype(fifth);
  STATIC_REQUIRE(cg::grad(fifth, 2.0) == 80);
  STATIC_REQUIRE(cg::grad(Slope<Slope<F>>{}, 2.0) == 240);
  STATIC_REQUIRE(cg::derivative(Slope<ForwardSlope<Slope<F>>>{}, 2.0) == 240);
  constexpr auto wave = [](auto x) { return cg::sin(2 * x) + cg::tanh(x); };
  const double t = std::tanh(0.3);
  CHECK(gap(std::get<1>(cg::value_and_grad(Slope<Slope<decltype(wave)>>{}, 0.3)),
            (-8 * std::cos(0.6)) + ((1 - t * t) * (6 * t * t - 2))) < 1e-14);
}

TEST_CASE("every elementwise operation has second derivatives") {
  check_second_order(
      [](auto x) {
        return cg::sum(cg::exp(x) * cg::log(x) / cg::sqrt(x) - cg::cos(x) * cg::pow(x, x) + cg::sigmoid(-x));
      },
      random_tensor<double, 3>(1, 0.5, 2));
  check_second_order(
      [](auto x) {
        return cg::sum(cg::gelu(x) + cg::gelu_tanh(x) * cg::silu(x) + cg::softplus(x) + cg::elu(x)) +
               cg::binary_cross_entropy_with_logits(x, x);
      },
      random_tensor<double, 3>(2));
  check_second_order(
      [](auto x) {
        const auto pieces = cg::relu(x) + cg::leaky_relu(x, x) + cg::abs(x) + cg::maximum(x, 0.2) + cg::minimum(x, -x) +
                            cg::clamp(x, -0.5, 0.5);
        return cg::sum(cg::square(cg::where(x > 0.1, pieces, x * pieces)));
      },
      cg::Tensor<double, 4>{-0.8, -0.3, 0.15, 0.7});
}

TEST_CASE("every tensor operation has second derivatives") {
  const auto x = random_tensor<double, 3, 4>(3);
  check_second_order(
      [](auto a) {
        const auto moved = cg::concat<1>(cg::transpose(a), cg::slice<1, 0, 3, 2>(cg::reshape<4, 3>(a)));
        return weighted_sum(cg::tanh(cg::linear(cg::matmul(a, moved), moved, a[1]))) * cg::dot(a[0], a[2]) +
               cg::sum(cg::square(a * cg::sum<1, cg::keep_axis>(a)));
      },
      x);
  check_second_order(
      [](auto a) {
        return weighted_sum(cg::softmax(a) * cg::log_softmax(a)) * cg::max(a) +
               cg::cross_entropy(a, cg::Tensor<int, 3>{1, -100, 3}, {.label_smoothing = 0.1});
      },
      x);
  check_second_order(
      [](auto a) { return weighted_sum(cg::layer_norm(cg::attention<2>(a, a, a, cg::causal), a[0], a[1])); }, x);
}

TEST_CASE("a Jacobian is right in both modes: as one batch, unrolled, and through a scan of passes") {
  check_jacobian<2, 5>();
  check_jacobian<5, 2>();
  check_jacobian<40, 35>();
  constexpr auto spread = [](auto a, auto b) { return cg::sin(a * b) + a; };
  const auto column = random_tensor<double, 3, 1>(1);
  CHECK(gap(cg::jacobian(spread, cg::Tensor<double, 2>{1, 2}, column),
            numeric_jacobian([&](auto a) { return spread(a, column); }, cg::Tensor<double, 2>{1, 2})) < 1e-9);
  const auto product = cg::jacobian([](auto m, auto v) { return cg::matmul(m, v); }, cg::Tensor<float, 2, 3>{},
                                    cg::Tensor<float, 3>{1, 2, 3});
  CHECK(product == cg::Tensor<float, 2, 2, 3>{{{{1, 2, 3}, {0, 0, 0}}, {{0, 0, 0}, {1, 2, 3}}}});
}

TEST_CASE("a Jacobian takes the matrix that meets its unit vectors as it is") {
  constexpr auto check = []<std::size_t In>(auto f, cg::Tensor<double, In> x, auto weight) {
    const auto jacobian = cg::jacobian(f, x, weight);
    const auto expected = numeric_jacobian([&](auto a) { return f(a, weight); }, x);
    CHECK(gap(cg::reshape(jacobian, typename decltype(expected)::Shape{}), expected) < 1e-9);
  };
  const auto x = random_tensor<double, 4>(1);
  constexpr auto last = [](auto a, auto w) { return cg::linear(cg::sin(a), w); };
  constexpr auto first = [](auto a, auto w) { return cg::sin(cg::linear(a, w)); };
  check(last, x, random_tensor<double, 4, 4>(2));
  check(first, x, random_tensor<double, 5, 4>(2));
  check([](auto a, auto w) { return cg::matmul(a, w); }, x, random_tensor<double, 4, 4>(2));
  check([](auto a, auto w) { return cg::matmul(a, w) * cg::matmul(a * a, w); }, x, random_tensor<double, 4, 5>(2));
  // Two vectors meet a matrix here, and a range of its outputs there.
  check([](auto a, auto w) { return cg::linear(cg::reshape<2, 2>(a), w); }, x, random_tensor<double, 2, 2>(2));
  check([](auto a, auto w) { return cg::linear<1, 3>(a, w); }, x, random_tensor<double, 4, 4>(2));
  check_passes(cg::check_gradient([](auto w, auto a) { return weighted_sum(cg::jacobian(decltype(last){}, a, w)); },
                                  random_tensor<double, 3, 4>(2), x));
}

TEST_CASE("products with Jacobians and Hessians") {
  constexpr auto f = [](auto x) { return x[0] * x[0] * x[1] + cg::pow(x[1], 3); };
  constexpr cg::Tensor<double, 2> x{2, 3};
  constexpr cg::Tensor<double, 2> v{1, -1};
  CHECK(cg::hessian(f, x) == cg::Tensor<double, 2, 2>{{{6, 4}, {4, 18}}});
  CHECK(cg::hvp(f, x, v) == cg::Tensor<double, 2>{2, -14});
  CHECK(cg::jvp(f, x, v) == std::tuple{39.0, 12.0 - 31});
  CHECK(cg::vjp(f, x, 2.0) == std::tuple{39.0, cg::Tensor<double, 2>{24, 62}});
  CHECK(cg::hessian([](auto a) { return 3 * cg::sum(a); }, x) == cg::Tensor<double, 2, 2>{});

  using Net = cg::MLP<2, 3, 2>::with<cg::Tanh>::as<double>;
  const auto direction = initialized<Net>(2);
  const auto gradient_at = [&](double distance) {
    auto net = initialized<Net>();
    cg::SGD{net, {.learning_rate = -distance}}.step(net, direction);
    return numbers_of(std::get<1>(cg::value_and_grad(squared_error, net, x, v)));
  };
  std::vector<double> expected = gradient_at(1e-6);
  std::transform(expected.begin(), expected.end(), gradient_at(-1e-6).begin(), expected.begin(),
                 [](double a, double b) { return (a - b) / 2e-6; });
  CHECK(gap(numbers_of(cg::hvp(squared_error, initialized<Net>(), direction, x, v)), expected) < 1e-8);
}

TEST_CASE("a loss may hold third derivatives of its model") {
  using Net = cg::MLP<2, 3, 1>::with<cg::Tanh>::as<double>;
  constexpr auto loss = [](const auto& model, auto points) {
    constexpr auto third = [](auto x, const auto& net) {
      return cg::sum(cg::square(cg::derivative(
          [](auto y, const auto& inner) {
            return cg::grad([](auto z, const auto& m) { return cg::sum(m(z)); }, y, inner);
          },
          x, net)));
    };
    return weighted_sum(cg::grad(third, points, model));
  };
  check_passes(cg::check_gradient(loss, initialized<Net>(), random_tensor<double, 3, 2>(1)));
}

TEST_CASE("scan") {
  constexpr auto decay = [](auto state, auto x, auto rate) { return state * rate + x; };
  STATIC_REQUIRE(cg::scan(decay, 8.0, cg::Tensor<double, 3>{1, 2, 3}, 0.5) == cg::Tensor<double, 3>{5, 4.5, 5.25});
  constexpr auto compound = [](auto rate) {
    return cg::scan<2048>([](auto state, auto r) { return state * r; }, 1.0, rate)[2047];
  };
  STATIC_REQUIRE(std::tuple_size_v<cg::Trees<decltype(compound), double>> <= 4);
  const auto [value, slope] = cg::value_and_grad(compound, 1.001);
  CHECK(gap(std::array{value, slope}, std::array{std::pow(1.001, 2048), 2048 * std::pow(1.001, 2047)}) < 1e-12);

  constexpr auto recurrence = [](auto a) {
    return weighted_sum(cg::scan([](auto h, auto x, auto w) { return cg::tanh(cg::matmul(w, h) * x); }, a[0], a,
                                 cg::slice<0, 1, 3>(a)));
  };
  check_passes(cg::check_gradient(recurrence, random_tensor<double, 3, 2>(1)));
  check_second_order(recurrence, random_tensor<double, 3, 2>(1));

  constexpr auto over_tokens = [](const auto& table, auto tokens) {
    return weighted_sum(cg::scan([](auto h, auto token, const auto& t) { return cg::tanh(h + t(token)); },
                                 cg::Value<double, 2>(0), tokens, table));
  };
  check_passes(
      cg::check_gradient(over_tokens, initialized<cg::Embedding<3, 2, double>>(), cg::Tensor<int, 4>{2, 0, 2, 1}));
}
