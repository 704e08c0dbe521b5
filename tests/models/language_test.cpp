#include <memory>

#include "support/allocations.hpp"
#include "support/testing.hpp"

namespace {

using Gpt = cg::GPT<5, 6, 8, 2, 2>;

/// Large weights, so that every token and position matters.
template <class M>
M lively() {
  M model;
  cg::for_each_parameter(model, [random = cg::Random{3}](auto /*name*/, auto& parameter) mutable {
    for (float& number : parameter.storage()) number = (2 * random.uniform<float>()) - 1;
  });
  return model;
}

double log_probability(const Gpt& model, std::initializer_list<int> tokens) {
  cg::Decoder decoder(model);
  double total = 0;
  decoder.feed(0);
  for (const int token : tokens) {
    total += cg::log_softmax(decoder.scores())[static_cast<std::size_t>(token)];
    decoder.feed(token);
  }
  return total;
}

}  // namespace

TEST_CASE("the models have their published sizes") {
  STATIC_REQUIRE(cg::parameter_count<cg::Bigram<27>> == 729);
  STATIC_REQUIRE(cg::parameter_count<cg::GPT<27, 16, 64, 4, 4>> == 204544);
  STATIC_REQUIRE(cg::parameter_count<cg::BERT<30522, 512, 384, 12, 1536, 6>> == 22565376);
}

TEST_CASE("the cache, shorter lengths and packing all give the whole sequence's scores") {
  const auto model = lively<Gpt>();
  const cg::Tensor<int, 6> tokens{0, 3, 1, 4, 4, 2};
  const auto whole = model(tokens);
  cg::Decoder decoder(model);
  for (std::size_t i = 0; i < 6; ++i) CHECK(gap(decoder.feed(tokens[i]), cg::view<5>(&whole(i, 0))) < 1e-5);
  check_mentions(error_of([&] { decoder.feed(0); }), {"position 6 is outside 0 to 5"});
  decoder.reset();
  check_mentions(error_of([&] { decoder.feed(5); }), {"token 5 is outside 0 to 4"});
  CHECK(decoder.length() == 0);

  const auto packed = model(cg::Tensor<int, 6>{2, 2, 0, 3, 1, 4}, cg::segments(cg::Tensor<int, 6>{0, 0, 1, 1, 1, 1}));
  CHECK(gap(cg::slice<0, 2, 6>(packed), cg::slice<0, 0, 4>(whole)) < 1e-5);
  const auto compiled_for = [](std::size_t length) {
    return cg::with_length<2, 4, 6>(length, [](auto size) { return size(); });
  };
  CHECK(std::array{compiled_for(0), compiled_for(2), compiled_for(3), compiled_for(6)} ==
        std::array<std::size_t, 4>{2, 2, 4, 6});
  check_mentions(error_of([&] { compiled_for(7); }), {"sequence length 7 is outside 0 to 6"});
}

TEST_CASE("sampling follows the temperature and the top k") {
  const auto scores = cg::log(cg::Tensor<float, 4>{0.1, 0.4, 0.2, 0.3});
  cg::Random random{1};
  const auto shares = [&](const cg::SamplingOptions& sampling) {
    std::array<double, 4> counts{};
    for (int i = 0; i < 20000; ++i)
      counts.at(static_cast<std::size_t>(cg::sample(scores, sampling, random))) += 1.0 / 20000;
    return counts;
  };
  CHECK(gap(shares({}), std::array{0.1, 0.4, 0.2, 0.3}) < 0.012);
  CHECK(gap(shares({.temperature = 0.5}), std::array{1 / 30.0, 16 / 30.0, 4 / 30.0, 9 / 30.0}) < 0.012);
  CHECK(gap(shares({.top_k = 2}), std::array{0.0, 4 / 7.0, 0.0, 3 / 7.0}) < 0.012);
  CHECK(gap(shares({.temperature = 0}), std::array{0, 1, 0, 0}) < 1e-9);
  check_mentions(error_of([&] { shares({.temperature = -1}); }), {"temperature"});
}

TEST_CASE("generation allocates nothing, and a wide beam finds the likeliest sequence") {
  const auto model = lively<Gpt>();
  cg::Decoder decoder(model);
  cg::BeamSearch<decltype(decoder), 1> narrow(decoder);
  const auto wide = std::make_unique<cg::BeamSearch<decltype(decoder), 25>>(decoder);
  const std::array prompt{0};
  std::array<int, 3> greedy{};
  std::array<int, 3> one_beam{};
  std::array<int, 3> best{};
  cg::Random random;
  CHECK(allocations_in([&] {
          narrow(decoder, prompt, one_beam, -1);
          (*wide)(decoder, prompt, best, -1);
          cg::generate(decoder, prompt, greedy, {.temperature = 0}, random);
        }) == 0);
  CHECK(one_beam == greedy);
  double highest = -infinity;
  for (int n = 0; n < 125; ++n) highest = std::max(highest, log_probability(model, {n / 25, n / 5 % 5, n % 5}));
  CHECK(gap(log_probability(model, {best[0], best[1], best[2]}), highest) < 1e-6);

  decoder.reset();
  CHECK(narrow(decoder, prompt, one_beam, greedy[0]).empty());
  CHECK(cg::generate(decoder, prompt, one_beam, {.temperature = 0, .end = greedy[0]}, random).empty());
  decoder.reset();
  std::array<int, 7> too_long{};
  check_mentions(error_of([&] { cg::generate(decoder, prompt, too_long, {}, random); }), {"6 is outside 0 to 5"});
  check_mentions(error_of([&] { cg::generate(decoder, {}, greedy, {}, random); }), {"prompt is empty"});
}

TEST_CASE("a translator decodes token by token as it was trained, whatever the padding") {
  using Model = cg::Translator<4, 5, 6, 8, 2, 8, 2>;
  const auto model = lively<Model>();
  const cg::Tensor<int, 3> target{1, 4, 0};
  const auto whole = model(cg::Tensor<int, 4>{3, 1, 2, 2}, target);
  cg::Decoder decoder(model);
  decoder.encode(std::array{3, 1, 2, 2});
  for (std::size_t i = 0; i < 3; ++i) CHECK(gap(decoder.feed(target[i]), cg::view<5>(&whole(i, 0))) < 1e-5);
  check_mentions(error_of([&] { decoder.encode(std::array<int, 7>{}); }), {"source length 7"});
}

TEST_CASE("BERT learns to fill in masked tokens, and padding changes nothing") {
  using Model = cg::MaskedLanguageModel<cg::BERT<8, 6, 16, 2, 16, 1>>;
  constexpr cg::MaskingOptions masking{.mask_token = 1, .first_word = 2, .vocabulary = 8, .share = 0.3};
  constexpr auto loss = [](const auto& net, auto inputs, auto targets) {
    return cg::cross_entropy(net(inputs, cg::padding(inputs == 0)), targets);
  };
  auto model = initialized<Model>();
  cg::Adam optimizer{model, {.learning_rate = 0.01F}};
  cg::Random random{1};
  for (int step = 0; step < 150; ++step) {
    // Each row repeats one word, and ends in padding.
    cg::Tensor<int, 8, 5> tokens;
    for (std::size_t row = 0; row < 8; ++row) std::fill_n(&tokens(row, 0), 4, 2 + random.below(6));
    const auto masked = cg::mask_tokens(tokens, masking, random);
    cg::train_step(loss, model, optimizer, masked.inputs, masked.targets);
  }
  const auto scores = model(cg::Tensor<int, 4>{5, 1, 5, 5});
  CHECK(cg::argmax(cg::view<8>(&scores(1, 0))) == 5);
  const auto padded = model(cg::Tensor<int, 6>{5, 1, 5, 5, 7, 3}, cg::padding(cg::Tensor<bool, 6>{0, 0, 0, 0, 1, 1}));
  CHECK(gap(cg::slice<0, 0, 4>(padded), scores) < 1e-5);

  cg::Tensor<int, 10000> words;
  words.fill(4);
  const auto masked = cg::mask_tokens(words, masking, random);
  CHECK(gap(cg::mean(cg::cast<float>(cg::equal(masked.targets, 4))), 0.3) < 0.015);
  CHECK(gap(cg::mean(cg::cast<float>(cg::equal(masked.inputs, 1))), 0.24) < 0.015);
}

TEST_CASE("top_k keeps exactly the best tokens and their ties, across blocks of a large vocabulary") {
  auto scores = random_tensor<float, 700>(1, -3, -2);
  scores[0] = -std::numeric_limits<float>::infinity();
  scores[5] = -1;
  scores[300] = scores[699] = -1.5F;
  cg::Random random{1};
  std::vector<int> counts(700);
  for (int draw = 0; draw < 2000; ++draw) ++counts[static_cast<std::size_t>(cg::sample(scores, {.top_k = 2}, random))];
  CHECK(counts[5] + counts[300] + counts[699] == 2000);
  CHECK(gap(counts[5] / 2000.0, 1 / (1 + (2 * std::exp(-0.5)))) < 0.04);
  CHECK(gap(counts[300] / 2000.0, counts[699] / 2000.0) < 0.05);
}
