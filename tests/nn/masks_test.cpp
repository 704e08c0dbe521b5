// Every mask and key takes effect, and what a mask leaves out adds nothing.
#include <constgrad/train/fit.hpp>

#include "support/testing.hpp"

namespace {

using Attention = cg::MultiheadAttention<4, 2, 0, double>;
using Sequence = cg::Tensor<double, 3, 4>;
using Mask = cg::Tensor<bool, 3>;
using Padding = decltype(cg::padding(Mask{}));
using MemoryPadding = decltype(cg::memory_padding(Mask{}));

constexpr Mask last_hidden{false, false, true};

Sequence with_last_nan(Sequence x) {
  cg::item<0, 2>(x).fill(not_a_number);
  return x;
}

/// A decoder as users write one: it hands all its masks to both sublayers.
struct Block : cg::Module<Block> {
  BOOST_HANA_DEFINE_STRUCT(Block, (Attention, own), (Attention, cross));
  [[nodiscard]] constexpr auto forward(auto x, auto memory, auto... masks) const {
    return cross(own(x, masks...), memory, masks...);
  }
};

template <bool PassesKey>
struct Dropping : cg::Module<Dropping<PassesKey>> {
  BOOST_HANA_DEFINE_STRUCT(Dropping, (cg::Linear<4, 4>, dense), (cg::Dropout<50>, drop));
  [[nodiscard]] constexpr auto forward(auto x, [[maybe_unused]] auto... key) const {
    if constexpr (PassesKey) {
      return drop(drop(dense(x), cg::DropoutKey{}), key...);
    } else {
      return drop(dense(x));
    }
  }
};

}  // namespace

TEST_CASE("padding hides the keys of cross-attention, in each way to call it") {
  const auto layer = initialized<Attention>();
  const Sequence x = random_tensor<double, 3, 4>(1);
  const Sequence memory = random_tensor<double, 3, 4>(2);
  const Sequence right = layer(x, cg::slice<0, 0, 2>(memory));
  const Sequence spoilt = with_last_nan(memory);
  CHECK(gap(layer(x, spoilt, cg::padding(last_hidden)), right) < 1e-14);
  CHECK(gap(layer(x, spoilt, cg::memory_padding(last_hidden)), right) < 1e-14);
  CHECK(gap(layer(x, spoilt, spoilt, cg::padding(last_hidden)), right) < 1e-14);
  CHECK(gap(layer(x, spoilt, spoilt, cg::memory_padding(last_hidden)), right) < 1e-14);

  const cg::Tensor<int, 3> ids{-1, -1, -1};
  const cg::Tensor<int, 3> memory_ids{-1, -1, 5};
  CHECK(gap(layer(x, spoilt, spoilt, cg::segments(ids), cg::memory_segments(memory_ids)), right) < 1e-14);

  constexpr auto loss = [](const auto& net, auto q, auto m, auto... mask) { return weighted_sum(net(q, m, mask...)); };
  CHECK(gap(numbers_of(std::get<1>(cg::value_and_grad(loss, layer, x, spoilt, cg::padding(last_hidden)))),
            numbers_of(std::get<1>(cg::value_and_grad(loss, layer, x, cg::slice<0, 0, 2>(memory))))) < 1e-14);
}

TEST_CASE("a decoder's own padding does not hide its memory") {
  const auto block = initialized<Block>();
  const Sequence x = random_tensor<double, 3, 4>(1);
  const Sequence memory = random_tensor<double, 3, 4>(2);
  const auto padded = cg::padding(last_hidden);
  CHECK(gap(block(x, memory, cg::causal, padded), block.cross(block.own(x, cg::causal, padded), memory)) < 1e-14);
}

TEST_CASE("a NaN that a mask hides reaches no other position") {
  const auto layer = initialized<Attention>();
  const Sequence x = random_tensor<double, 3, 4>(1);
  const auto check = [&](auto mask) {
    const Sequence y = layer(with_last_nan(x), mask);
    CHECK(gap(cg::slice<0, 0, 2>(y), cg::slice<0, 0, 2>(layer(x, mask))) < 1e-14);
    CHECK(std::isnan(y(2, 0)));
  };
  check(cg::causal);
  check(cg::padding(last_hidden));
  check(cg::segments(cg::Tensor<int, 3>{0, 0, 1}));
}

TEST_CASE("segment ids of any size keep their sequences apart") {
  const auto x = random_tensor<float, 3, 4>(1);
  const auto attended = [&](cg::Tensor<int, 3> ids) { return cg::attention(x, x, x, cg::segments(ids)); };
  CHECK(attended({16777216, 16777217, 16777216}) == attended({0, 1, 0}));
}

TEST_CASE("a mask or key that would have no effect is not accepted") {
  using X = cg::Tensor<float, 3, 4>;
  using Encoder = cg::TransformerEncoderLayer<4, 2, 8>;
  using Segments = decltype(cg::memory_segments(cg::Tensor<int, 3>{}));
  STATIC_REQUIRE(cg::accepts<Encoder, X>);
  STATIC_REQUIRE(cg::accepts<Encoder, X, Padding, cg::Causal, cg::DropoutKey>);
  STATIC_REQUIRE(!cg::accepts<Encoder, X, MemoryPadding>);
  STATIC_REQUIRE(!cg::accepts<Encoder, X, X>);
  STATIC_REQUIRE(!cg::accepts<Encoder, X, Padding, Padding>);
  STATIC_REQUIRE(!cg::accepts<Attention, Sequence, Sequence, cg::Causal>);
  STATIC_REQUIRE(!cg::accepts<Attention, Sequence, Sequence, Segments>);
  STATIC_REQUIRE(!cg::accepts<Attention, Sequence, cg::Shape<5, 4>, Padding>);
  STATIC_REQUIRE(!cg::accepts<cg::Bigram<5>, cg::Tensor<int, 4>, Padding>);
  STATIC_REQUIRE(cg::accepts<cg::Sequential<cg::Linear<4, 4>, Encoder>, X, Padding, cg::DropoutKey>);
  STATIC_REQUIRE(!cg::accepts<cg::Sequential<cg::Linear<4, 4>, cg::Dropout<10>>, X, Padding>);
  STATIC_REQUIRE(!cg::accepts<cg::Sequential<cg::Linear<4, 4>>, X, X>);
  STATIC_REQUIRE(cg::accepts<cg::Sequential<Dropping<true>>, X, cg::DropoutKey>);
  STATIC_REQUIRE(!cg::accepts<cg::Sequential<Dropping<false>>, X, cg::DropoutKey>);
}

TEST_CASE("fit trains without dropout when the loss takes no key") {
  auto net = initialized<Dropping<true>>();
  cg::SGD optimizer{net, {.learning_rate = 0}};
  const auto x = random_tensor<float, 2, 4>(1);
  const cg::History history = cg::fit<2>(squared_error, net, optimizer, cg::Dataset{cg::rows<4>(x), cg::rows<4>(x)},
                                         {.epochs = 1, .progress = nullptr});
  CHECK(gap(history.epochs[0].loss, cg::mse(net(x), x)) < 1e-6);
}

TEST_CASE("a loss with a weight of zero adds nothing, even if its target is NaN") {
  constexpr auto masked = [](auto x, auto y, auto weights) {
    const auto soft_targets = -cg::sum<-1>(y * cg::log_softmax(x));
    return cg::weighted_mean(cg::mse<cg::Reduce::none>(x, y) + cg::huber<cg::Reduce::none>(x, y), weights) +
           cg::weighted_mean(cg::binary_cross_entropy_with_logits<cg::Reduce::none>(x, y), weights) +
           cg::weighted_mean(soft_targets, weights);
  };
  const Sequence x = random_tensor<double, 3, 4>(1);
  const Sequence y = random_tensor<double, 3, 4>(2, 0, 1);
  const cg::Tensor<double, 3> weights{1, 2, 0};
  CHECK(cg::value_and_grad(masked, x, with_last_nan(y), weights) == cg::value_and_grad(masked, x, y, weights));
  CHECK(gap(cg::grad(masked, x, with_last_nan(y), weights), std::get<1>(cg::value_and_grad(masked, x, y, weights))) <
        1e-14);
  // At the minimum every gradient is zero, and the curvature is not.
  constexpr auto fitted = [](auto p, auto t, auto w) { return cg::weighted_mean(cg::square(cg::sin(p) - t), w); };
  CHECK(cg::hessian(fitted, cg::Tensor<double, 2>{}, cg::Tensor<double, 2>{0, not_a_number},
                    cg::Tensor<double, 2>{1, 0}) == cg::Tensor<double, 2, 2>{{2, 0}, {0, 0}});

  constexpr auto chosen = [](auto p, auto t) {
    return cg::sum(cg::where(t == t, cg::square(p - t), 0));
  };  // NOLINT(misc-redundant-expression)
  CHECK(cg::item<0, 2>(std::get<1>(cg::value_and_grad(chosen, x, with_last_nan(y)))) == cg::Tensor<double, 4>{});
}

TEST_CASE("each scan draws its own dropout mask") {
  constexpr auto twice = [](auto x, auto key) {
    constexpr auto body = [](auto state, auto inner_key) { return cg::dropout(state, 0.5, inner_key); };
    return cg::mean(cg::scan<1>(body, cg::scan<1>(body, x, key), key));
  };
  cg::Tensor<float, 4000> x;
  x.fill(1);
  cg::Random random{1};
  const auto [kept, gradient] = cg::value_and_grad(twice, x, cg::dropout_key(random));
  CHECK(gap(kept, 1) < 0.1);  // Equal masks would give 2.
  CHECK(gap(cg::sum(gradient), kept) < 1e-5);
  CHECK(cg::evaluate(twice, x, cg::DropoutKey{}) == 1);
}

TEST_CASE("cross-entropy's scores get no gradient from a row of weight zero") {
  constexpr auto f = [](auto scores, auto labels, auto weights) {
    return cg::weighted_mean(cg::cross_entropy<cg::Reduce::none>(scores, labels), weights);
  };
  const auto [loss, gradient] = cg::value_and_grad(f, with_last_nan({}), cg::Tensor<int, 3>{}, !last_hidden);
  CHECK(gap(loss, std::log(4)) < 1e-14);
  CHECK(cg::item<0, 2>(gradient) == cg::Tensor<double, 4>{});
}
