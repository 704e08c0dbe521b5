// Attention, and a sentence through a model of MiniLM's shape. Their peers are in Python.
#include <cstddef>
#include <memory>
#include <string>

#include "constgrad/constgrad.hpp"
#include "constgrad/io/safetensors.hpp"
#include "harness/entry.hpp"

namespace {

namespace cg = constgrad;

template <class Net, std::size_t... Sizes>
struct Problem {
  BOOST_HANA_DEFINE_STRUCT(Problem, (Net, model), (cg::Buffer<float, 8, Sizes...>, x));
};

/// A step on one causal layer with four heads, towards its own input.
template <std::size_t Length>
struct Attention {
  using Layer = cg::MultiheadAttention<96, 4>;
  using X = cg::Tensor<float, 2, Length, 96>;
  static constexpr auto loss = [](const auto& layer, auto x) { return cg::mse(layer(x, cg::causal), x); };
  static constexpr const char* kind = "attention";
  static constexpr std::size_t checked_iterations = 10;
  // Projections, less the input's gradient; and scores and mixing, for the half of the keys that is seen.
  static constexpr double multiply_adds = 2.0 * Length * 96 * ((9.0 * 96) + (3.0 * Length));

  Problem<Layer, 2, Length, 96> problem;
  cg::Adam<Layer> optimizer;
  cg::TrainingWorkspace<decltype(loss), Layer, X> workspace;

  Attention() {
    cg::initialize(problem, 1);
    cg::Random random;
    for (float& number : problem.x.storage()) number = (2 * random.uniform<float>()) - 1;
  }
  void save(const std::filesystem::path& path) const { cg::save(problem, path); }

  double iterate(std::size_t i) {
    return static_cast<double>(
        cg::train_step(workspace, loss, problem.model, optimizer, cg::view<2, Length, 96>(&problem.x(i % 8, 0, 0, 0))));
  }
};

using MiniLM = cg::BERT<30522, 512, 384, 12, 1536, 6>;

template <std::size_t Length>
struct Sentence {
  using Tokens = cg::Tensor<int, Length>;
  static constexpr const char* kind = "bert";
  static constexpr std::size_t checked_iterations = 2;
  static constexpr double multiply_adds = cg::multiply_adds<MiniLM, Tokens>;

  Problem<MiniLM, Length> problem;
  cg::InferenceWorkspace<MiniLM, Tokens> workspace;

  Sentence() {
    // The usual start draws 12 million normal numbers, which is slow, and this is made for each repetition.
    cg::Random random;
    cg::for_each_parameter(problem, [&](std::string_view name, auto& parameter) {
      const float middle = name.find("norm") != std::string_view::npos && name.ends_with("weight") ? 1 : 0;
      for (float& number : parameter.storage()) number = middle + (0.1F * (random.uniform<float>() - 0.5F));
    });
    for (float& token : problem.x.storage()) token = static_cast<float>(random.below(30522));
  }
  void save(const std::filesystem::path& path) const { cg::save(problem, path); }

  double iterate(std::size_t i) {
    return static_cast<double>(cg::max(problem.model(workspace, Tokens(cg::view<Length>(&problem.x(i % 8, 0))))));
  }
};

const bool entered = bench::enter<Attention<50>>("train causal attention, width 96, 2 x 50 tokens", bench::ours) &&
                     bench::enter<Attention<500>>("train causal attention, width 96, 2 x 500 tokens", bench::ours) &&
                     bench::enter<Sentence<16>>("MiniLM, 16 tokens", bench::ours) &&
                     bench::enter<Sentence<128>>("MiniLM, 128 tokens", bench::ours);

}  // namespace
