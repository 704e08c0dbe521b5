// The 204,544-parameter GPT: a training step, whose peers are in Python, and generation.
#include <cstddef>
#include <filesystem>

#include "constgrad/constgrad.hpp"
#include "constgrad/io/safetensors.hpp"
#include "harness.hpp"

namespace {

namespace cg = constgrad;

using Gpt = cg::GPT<27, 16, 64, 4, 4>;
constexpr auto loss = [](const auto& net, auto x, auto y) { return cg::cross_entropy(net(x), y); };

struct Problem {
  BOOST_HANA_DEFINE_STRUCT(Problem, (Gpt, model), (cg::Buffer<float, 8, 32, 17>, tokens));
};

struct Training {
  static constexpr const char* python_problem = "gpt";
  using Tokens = cg::Tensor<int, 32, 16>;
  Problem problem;
  cg::AdamW<Gpt> optimizer;
  cg::TrainingWorkspace<decltype(loss), Gpt, Tokens, Tokens> workspace;

  Training() {
    cg::initialize(problem, 1);
    cg::Random random;
    for (float& token : problem.tokens.storage()) token = static_cast<float>(random.below(27));
  }
  void save(const std::filesystem::path& path) const { cg::save(problem, path); }

  double iterate(std::size_t i) {
    const cg::Tensor<int, 32, 17> rows(cg::view<32, 17>(&problem.tokens(i % 8, 0, 0)));
    return static_cast<double>(cg::train_step(workspace, loss, problem.model, optimizer, cg::slice<1, 0, 16>(rows),
                                              cg::slice<1, 1, 17>(rows)));
  }
};

template <bool Cached>
struct Generation {
  Gpt model;
  cg::Decoder<Gpt> decoder{model};
  cg::Tensor<int, 16> tokens;

  Generation() { cg::initialize(model, 1); }

  double iterate(std::size_t i) {
    const std::size_t at = i % 16;
    if (at == 0) decoder.reset();
    cg::Tensor<float, 27> scores;
    if constexpr (Cached) {
      scores = decoder.feed(tokens[at]);
    } else {
      scores = cg::view<27>(&model(tokens)(at, 0));
    }
    tokens[(at + 1) % 16] = static_cast<int>(cg::argmax(scores));
    return static_cast<double>(cg::max(scores));
  }
};

const bool entered = bench::enter<Training>("train GPT, 204,544 parameters, AdamW, batch 32", bench::ours, 20) &&
                     bench::enter<Generation<true>>("generate a token with that GPT", bench::ours) &&
                     bench::enter<Generation<false>>("generate a token with that GPT", "without the cache");

}  // namespace
