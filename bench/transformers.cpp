// The 204,544-parameter GPT: a training step, whose peers are in Python, and generation.
#include <cstddef>
#include <filesystem>

#include "constgrad/constgrad.hpp"
#include "constgrad/io/safetensors.hpp"
#include "constgrad/parallel/threads.hpp"
#include "gpt.hpp"
#include "harness/entry.hpp"

namespace {

namespace cg = constgrad;

using bench::Gpt;
using bench::gpt_loss;
using bench::Tokens;

struct Problem {
  BOOST_HANA_DEFINE_STRUCT(Problem, (Gpt, model), (cg::Buffer<float, 8, 32, 17>, tokens));
};

/// `Memory` is a workspace, or a team.
template <class Memory>
struct Training {
  static constexpr const char* kind = "gpt";
  static constexpr std::size_t checked_iterations = 20;
  static constexpr double multiply_adds = 3 * cg::multiply_adds<Gpt, Tokens>;
  Problem problem;
  cg::AdamW<Gpt> optimizer;
  Memory memory;

  Training() {
    cg::initialize(problem, 1);
    cg::Random random;
    for (float& token : problem.tokens.storage()) token = static_cast<float>(random.below(27));
  }
  void save(const std::filesystem::path& path) const { cg::save(problem, path); }

  double iterate(std::size_t i) {
    const cg::Tensor<int, 32, 17> rows(cg::view<32, 17>(&problem.tokens(i % 8, 0, 0)));
    return static_cast<double>(cg::train_step(memory, gpt_loss, problem.model, optimizer, cg::slice<1, 0, 16>(rows),
                                              cg::slice<1, 1, 17>(rows)));
  }
};

template <bool Cached>
struct Generation {
  static constexpr const char* kind = "generate";
  static constexpr std::size_t checked_iterations = 12;
  Problem problem;
  Gpt& model = problem.model;
  cg::Decoder<Gpt> decoder{model};
  cg::Tensor<int, 16> tokens;

  Generation() { cg::initialize(model, 1); }
  void save(const std::filesystem::path& path) const { cg::save(problem, path); }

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

template <std::size_t Count>
struct SomeThreads : cg::Threads {
  SomeThreads() : Threads(Count) {}
};

const std::string step = "train GPT, 204,544 parameters, AdamW, batch 32";
const bool entered =
    bench::enter<Training<cg::TrainingWorkspace<decltype(gpt_loss), Gpt, Tokens, Tokens>>>(step, bench::ours) &&
    bench::enter<Training<SomeThreads<1>>>(step, "constgrad, Threads(1)") &&
    bench::enter<Training<SomeThreads<2>>>(step, "constgrad, Threads(2)") &&
    bench::enter<Generation<true>>("generate a token with that GPT", bench::ours) &&
    bench::enter<Generation<false>>("generate a token with that GPT", "constgrad, no cache");

}  // namespace
