// A batch in tiles gives the step of the whole batch, whatever the loss makes of its rows.
#include <constgrad/train/fit.hpp>
#include <constgrad/train/team_step.hpp>
#include <tuple>
#include <vector>

#include "support/testing.hpp"

namespace {

/// A team of one that always splits, and is ready for any number of rows, as ranks are.
struct Tiles : cg::Alone {
  static constexpr bool has_ranks = true;
};

using Net = cg::MLP<3, 5, 2>::with<cg::Tanh>::as<double>;

// Seven rows make two tiles of four, so the second repeats a row.
const auto xs = random_tensor<double, 7, 3>(1);
const auto ys = random_tensor<double, 7, 2>(2);
const auto sequences = random_tensor<double, 7, 4, 3>(3);
const cg::Tensor<int, 7> labels{0, 1, 1, 0, -100, -100, -100};
const cg::DropoutKey dropout_key{7, 9};

template <class M, class Loss, class... X>
void check_tiles(Loss loss, const X&... arguments) {
  M whole = initialized<M>();
  M tiled = whole;
  cg::SGD<M> first{{.learning_rate = 1}};
  cg::SGD<M> second = first;
  Tiles team;
  CHECK(gap(cg::train_step(team, loss, tiled, second, arguments...), cg::train_step(loss, whole, first, arguments...)) <
        1e-13);
  CHECK(second.steps() == 1);
  CHECK(gap(numbers_of(tiled), numbers_of(whole)) < 1e-13);
  CHECK(numbers_of(tiled) != numbers_of(initialized<M>()));
}

template <std::size_t Batch = 7, class Loss>
constexpr bool splits(Loss /*loss*/) {
  using Family = cg::detail::FamilyOf<Loss, Net, cg::Tensor<double, Batch, 3>>;
  return cg::detail::Splits<cg::detail::SplitOf<Family, Batch, true>>;
}

/// y[..., i] = x[..., i + 1] - x[..., i]
struct Difference {
  static constexpr std::string_view name = "difference";

  template <std::size_t Rows, std::size_t Length>
  static constexpr cg::Shape<Rows, Length - 1> shape(cg::Shape<Rows, Length> /*x*/) {
    return {};
  }

  template <class Y>
  static constexpr void forward(Y y, auto x) {
    for (std::size_t i = 0; i < Y::size(); ++i)
      y[i] = x[i + (i / Y::Shape::extent(1)) + 1] - x[i + (i / Y::Shape::extent(1))];
  }

  template <class Y>
  static constexpr void backward(Y dy, Y /*y*/, auto /*x*/, auto dx) {
    for (std::size_t i = 0; i < Y::size(); ++i) {
      dx.add(i + (i / Y::Shape::extent(1)) + 1, dy[i]);
      dx.add(i + (i / Y::Shape::extent(1)), -dy[i]);
    }
  }
};

struct RowDifference : Difference {
  static constexpr cg::Axes axes(auto /*x*/) { return cg::Axes::leading(1); }
};

}  // namespace

TEST_CASE("roots, ratios, variances, maxima and means over different counts split exactly") {
  check_tiles<Net>(
      [](const auto& net, auto x, auto y, auto label) { return cg::cross_entropy(net(x), label) + cg::mse(net(x), y); },
      xs, ys, labels);
  check_tiles<Net>(
      [](const auto& net, auto x, auto y) {
        const auto out = net(x);
        const auto variance = cg::sum(cg::square(out - cg::mean<0>(out))) / (out.size() - 2);
        const auto covariance = cg::matmul(cg::transpose(out), y);
        return cg::sqrt(cg::mse(out, y)) + (cg::sum(out * y) / cg::sum(cg::exp(out))) + variance +
               weighted_sum(cg::square(covariance)) + cg::max(out);
      },
      xs, ys);
  // Equal rows in different tiles share the gradient of their maximum.
  auto equal = xs;
  for (std::size_t i = 3; i < equal.size(); ++i) equal[i] = equal[i % 6];
  check_tiles<Net>([](const auto& net, auto x) { return weighted_sum(cg::max<0>(net(x))); }, equal);
  check_tiles<Net>([](const auto& net, auto x, auto y) { return cg::sum((net(x) - cg::stop_gradient(net(x))) * y); },
                   xs, ys);
}

TEST_CASE("rows are followed through moves, writes, nested derivatives and a user's operation") {
  check_tiles<Net>(
      [](const auto& net, auto x) {
        auto turned = cg::named(cg::transpose<0, 1>(net(x)));
        cg::item<2, 0>(turned) = cg::sin(cg::item<2, 1>(turned));
        const auto slope =
            cg::grad([](auto at, const auto& model) { return cg::sum(cg::softmax(model(at)) * model(at)); }, x, net);
        const auto joined = cg::concat<1>(turned[1], cg::flatten<1>(slope),
                                          cg::broadcast_like(net.template layer<2>().bias, turned[0]));
        return cg::mean(cg::square(cg::apply<RowDifference>(joined)));
      },
      sequences);
}

TEST_CASE("dropout has the same masks in tiles, also in scans and attention") {
  using Recurrent = cg::GRU<3, 2, 1, double>;
  check_tiles<Recurrent>(
      [](const auto& net, auto x, auto key) {
        const auto steps = cg::dropout(cg::transpose<0, 1>(net(x)), 0.3, key);
        constexpr auto body = [](auto state, auto input, auto own_key) {
          return cg::dropout(state + input, 0.3, own_key);
        };
        return cg::mean(cg::square(cg::scan(body, steps[0], steps, key)));
      },
      sequences, dropout_key);
  using Attention = cg::MultiheadAttention<3, 1, 30, double>;
  cg::Tensor<bool, 7, 4> hidden;
  hidden(5, 3) = true;
  check_tiles<Attention>([](const auto& net, auto x, auto mask, auto key) { return cg::mse(net(x, mask, key), x); },
                         sequences, cg::padding(hidden), dropout_key);
}

TEST_CASE("a loss that mixes its rows, or depends on their number in an unknown way, does not split") {
  STATIC_REQUIRE(splits([](const auto& net, auto x) { return cg::sum(net(x)) * (1.0F / x.size()); }));
  STATIC_REQUIRE(!splits([](const auto& net, auto x) { return cg::sum(cg::softmax<0>(net(x)) * net(x)); }));
  STATIC_REQUIRE(!splits([](const auto& net, auto x) { return cg::sum(cg::matmul(net(x), cg::transpose(net(x)))); }));
  STATIC_REQUIRE(!splits([](const auto& net, auto x) { return cg::sum(net(x)[0]); }));
  STATIC_REQUIRE(!splits([](const auto& net, auto x) { return weighted_sum(net(x)); }));
  STATIC_REQUIRE(!splits([](const auto& net, auto x) { return cg::sum(cg::apply<Difference>(net(x))); }));
  STATIC_REQUIRE(!splits([](const auto& net, auto x) { return cg::sum(net(x)) / (x.size() * x.size()); }));
  STATIC_REQUIRE(
      !splits([](const auto& net, auto x) { return cg::sum(net(x)) / std::min<std::size_t>(x.size(), 24); }));
  STATIC_REQUIRE(!splits([](const auto& net, auto x) { return cg::sum(net(x)) / std::max<std::size_t>(x.size(), 9); }));
}

TEST_CASE("fit takes the exact step on a short batch, and refuses one that it cannot before any step") {
  const cg::Dataset data{cg::rows<3>(xs), cg::rows<2>(ys)};
  const cg::FitOptions options{.epochs = 1, .shuffle = false, .progress = nullptr};
  constexpr auto loss = [](const auto& net, auto x, auto y, auto key) {
    const auto out = cg::dropout(net(x), 0.2, key);
    return cg::sqrt(cg::sum(cg::square(out - y)) / (y.size() == 2 ? 5 : y.size() - 1)) + cg::max(out);
  };
  Net fitted = initialized<Net>();
  Net expected = fitted;
  cg::SGD<Net> first{{.learning_rate = 0.5}};
  cg::SGD<Net> second = first;
  cg::fit<4>(loss, fitted, first, data, options);
  cg::Random random;
  cg::train_step(loss, expected, second, cg::slice<0, 0, 4>(xs), cg::slice<0, 0, 4>(ys), cg::dropout_key(random));
  cg::train_step(loss, expected, second, cg::slice<0, 4, 7>(xs), cg::slice<0, 4, 7>(ys), cg::dropout_key(random));
  CHECK(gap(numbers_of(fitted), numbers_of(expected)) < 1e-13);

  // The loss has a special case for one row.
  const cg::Dataset one_row{cg::rows<3>(std::span(xs).first(3)), cg::rows<2>(std::span(ys).first(2))};
  cg::SGD<Net> third{{.learning_rate = 0.5}};
  cg::fit<4>(loss, fitted, third, one_row, options);
  random = {};
  cg::train_step(loss, expected, second, cg::view<1, 3>(xs.data()), cg::view<1, 2>(ys.data()), cg::dropout_key(random));
  CHECK(gap(numbers_of(fitted), numbers_of(expected)) < 1e-13);

  constexpr auto mixing = [](const auto& net, auto x, auto y) { return cg::sum(cg::softmax<0>(net(x)) * y); };
  check_mentions(error_of([&] { cg::fit<4>(mixing, fitted, first, data, options); }), {"drop_last"});
  CHECK(first.steps() == 2);
  const cg::History history =
      cg::fit<4>(mixing, fitted, first, data, data, {.epochs = 1, .drop_last = true, .progress = nullptr});
  CHECK(gap(history.epochs[0].validation_loss.value_or(0),
            cg::evaluate(mixing, fitted, cg::slice<0, 0, 4>(xs), cg::slice<0, 0, 4>(ys))) < 1e-13);
}

namespace {

template <std::size_t Divisor>
struct OverGroups {
  constexpr auto operator()(const auto& net, auto x) const {
    constexpr std::size_t groups = (decltype(x)::Shape::extent(0) / Divisor) + 1;
    return cg::sum(net(x)) / groups;
  }
};

// An integer division of the number of rows must not pass for a line.
static_assert(splits<8>(OverGroups<1>{}));
static_assert(!splits<8>(OverGroups<2>{}));
static_assert(!splits<8>(OverGroups<3>{}));
static_assert(!splits<32>(OverGroups<3>{}));
static_assert(!splits<32>(OverGroups<5>{}));

}  // namespace
