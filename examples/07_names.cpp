// Learns to make up names, one letter at a time.
#include <CLI/CLI.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/train/progress.hpp>
#include <iostream>
#include <memory>
#include <numeric>
#include <span>

#include "common/name_list.hpp"
#include "common/packing.hpp"
#include "common/program.hpp"
#include "common/team.hpp"

namespace cg = constgrad;
using example::NameList;
using example::Tokens;

constexpr std::size_t symbols = 27;
constexpr std::size_t context = 16;
constexpr std::size_t rows = 32;
using Batch = example::Packed<rows, context>;

using Bigram = cg::Bigram<symbols>;
using GPT = cg::GPT<symbols, context, 64, 4, 4>;
static_assert(cg::parameter_count<Bigram> == 729);
static_assert(cg::parameter_count<GPT> == 204544);

template <class Recurrent>
struct Reader : cg::Module<Reader<Recurrent>> {
  BOOST_HANA_DEFINE_STRUCT(Reader, (cg::Embedding<symbols, 64>, embedding), (Recurrent, recurrent),
                           (cg::Linear<128, symbols>, head));
  static constexpr bool one_name_a_row = true;  // Its state would run on from one name into the next.

  [[nodiscard]] constexpr auto forward(auto tokens, auto /*segments*/, auto key) const {
    return head(cg::dropout(recurrent(embedding(tokens)), 0.1, key));
  }
};

/// Scores for each next letter, from the state of a recurrent model or from the last letter alone.
template <class Model>
struct Speller {
  static constexpr std::size_t context = ::context;
  const Model& model;
  std::size_t fed = 0;
  cg::Tensor<float, 1, 128> state{};

  [[nodiscard]] std::size_t length() const { return fed; }
  void reset() { fed = 0, state = {}; }
  auto feed(int token) {
    ++fed;
    if constexpr (std::is_same_v<Model, Bigram>) {
      return model(token);
    } else {
      const auto [output, next] = model.recurrent(model.embedding(token), state);
      state = next;
      return model.head(output);
    }
  }
};

struct Settings {
  std::string file = "/usr/share/dict/words";
  std::string model = "gpt";
  std::filesystem::path checkpoint;
  std::uint64_t steps = 5000;
  std::uint64_t seed = 0;
  std::size_t samples = 10;
  bool dropout = false;
  bool skip_unfit = false;
  cg::SamplingOptions sampling{.end = NameList::boundary};
};

template <class Model>
class Trainer {
  /// The alphabet is saved too, since the weights mean nothing with another.
  struct Saved {
    BOOST_HANA_DEFINE_STRUCT(Saved, (Model, model), (cg::Buffer<float, symbols>, alphabet));
  };
  struct Loss {
    constexpr auto operator()(const Saved& saved, auto inputs, auto targets, auto segments, auto key) const {
      return cg::cross_entropy(saved.model(inputs, cg::segments(segments), key), targets);
    }
  };

 public:
  Trainer(example::Team& team, const Settings& settings, NameList list, float rate)
      : team_(team), settings_(settings), list_(std::move(list)), rate_(rate), random_{settings.seed} {
    cg::Random{}.shuffle(list_.names);
    const std::size_t held_out = std::clamp<std::size_t>(list_.names.size() / 10, 1, 1000);
    test_ = std::span(list_.names).first(held_out);
    training_ = std::span(list_.names).subspan(held_out);
    cg::initialize(saved_, settings.seed);
    for (std::size_t i = 1; i < list_.alphabet.words().size(); ++i)
      saved_.alphabet(i) = static_cast<float>(utf8::utf8to32(list_.alphabet.words()[i])[0]);
    const auto alphabet = saved_.alphabet.tensor();
    cg::resume(team, saved_, optimizer_, random_, settings.checkpoint, run_);
    if (saved_.alphabet.tensor() != alphabet)
      throw std::runtime_error(settings.checkpoint.string() + ": it was trained on another file");
  }

  void train() {
    const cg::schedule::Cosine schedule{settings_.steps, settings_.steps / 50, 0.01};
    cg::Progress progress(settings_.steps, "steps", example::console(team_), optimizer_.steps());
    example::Watchdog watched;
    for (std::uint64_t step = optimizer_.steps() + 1; step <= settings_.steps; ++step) {
      optimizer_.options.learning_rate = rate_ * static_cast<float>(schedule(step - 1));
      const Batch batch = draw();
      const cg::DropoutKey key = settings_.dropout ? cg::dropout_key(random_) : cg::DropoutKey{};
      progress.advance(1, watched(cg::train_step(team_, Loss{}, saved_, optimizer_, batch.inputs, batch.targets,
                                                 batch.segments, key)));
      if (step % 500 != 0 && step != settings_.steps) continue;
      if (team_.rank() == 0) {
        progress.print("step " + std::to_string(step) + "  test loss " + std::to_string(test_loss()) + "  " +
                       std::to_string(progress.seconds()) + " s");
      }
      if (!settings_.checkpoint.empty())
        cg::save_checkpoint(team_, saved_, optimizer_, random_, settings_.checkpoint, run_);
    }
  }

  void sample() {
    std::conditional_t<std::is_same_v<Model, GPT>, cg::Decoder<GPT>, Speller<Model>> decoder{saved_.model};
    std::array<int, context - 1> letters{};
    for (std::size_t i = 0; i < settings_.samples; ++i) {
      decoder.reset();
      std::cout << list_.alphabet.decode(
                       cg::generate(decoder, std::array{NameList::boundary}, letters, settings_.sampling, random_), "")
                << '\n';
    }
  }

 private:
  /// Puts a name in the first row that has room, if there is one.
  static bool place(Batch& batch, const Tokens& name) {
    for (std::size_t row = 0; row < rows; ++row) {
      if (!batch.has_room(row, requires { Model::one_name_a_row; } ? context : name.size() + 1)) continue;
      batch.add_to_predict(row, name, NameList::boundary, NameList::boundary);
      return true;
    }
    return false;
  }

  /// The first name that does not fit starts the next batch. Filling the gaps with
  /// other names would favour short ones.
  Batch draw() {
    Batch batch;
    cg::Random before = random_;
    while (place(batch, training_[random_.below(training_.size())])) before = random_;
    random_ = before;
    return batch;
  }

  /// The mean over all letters and ends of the held-out names.
  double test_loss() {
    double total = 0;
    double count = 0;
    for (auto name = test_.begin(); name != test_.end();) {
      Batch batch;
      while (name != test_.end() && place(batch, *name)) ++name;
      const double targets = std::accumulate(batch.used.begin(), batch.used.end(), 0.0);
      total += targets *
               cg::evaluate(workspace_, Loss{}, saved_, batch.inputs, batch.targets, batch.segments, cg::DropoutKey{});
      count += targets;
    }
    return total / count;
  }

  example::Team& team_;
  const Settings& settings_;
  NameList list_;
  std::string run_ = example::described(list_.names) + ", seed " + std::to_string(settings_.seed) +
                     (settings_.dropout ? ", dropout" : "");
  std::span<const Tokens> test_;
  std::span<const Tokens> training_;
  float rate_;
  cg::Random random_;
  Saved saved_;
  cg::AdamW<Saved> optimizer_{{.beta2 = 0.99F, .weight_decay = std::is_same_v<Model, Bigram> ? 0 : 0.1F}};
  cg::InferenceWorkspace<Loss, Saved, Batch::Grid, Batch::Grid, Batch::Grid, cg::DropoutKey> workspace_;
};

template <class Model>
void run(const Settings& settings, float rate) {
  NameList list(settings.file, symbols, context - 1, settings.skip_unfit);
  example::Team team;
  if (team.rank() == 0) {
    std::cerr << list.names.size() << " names, " << list.skipped << " lines skipped, "
              << cg::parameter_count<Model> << " parameters\n";
  }
  const auto trainer = std::make_unique<Trainer<Model>>(team, settings, std::move(list), rate);
  trainer->train();
  if (team.rank() == 0) trainer->sample();
}

int main(int argc, char** argv) {
  CLI::App app{"Trains a model on a file with one name a line, and makes up more."};
  Settings settings;
  app.option_defaults()->always_capture_default();
  const auto* const file = app.add_option("file", settings.file, "UTF-8 text; of the default, unfit lines are skipped");
  app.add_option("--model", settings.model)->check(CLI::IsMember({"bigram", "rnn", "gru", "gpt"}));
  app.add_option("--steps", settings.steps)->check(CLI::Range(0, 100000000));
  app.add_flag("--dropout", settings.dropout, "Drop 10%, which pays in long runs");
  app.add_flag("--skip-unfit", settings.skip_unfit, "Skip lines that are too long or have rare symbols");
  app.add_option("--checkpoint", settings.checkpoint, "Save every 500 steps, and resume from this file");
  app.add_option("--samples", settings.samples)->check(CLI::Range(0, 100000000));
  app.add_option("--temperature", settings.sampling.temperature)->check(CLI::NonNegativeNumber);
  app.add_option("--top-k", settings.sampling.top_k)->check(CLI::Range(0, 27));
  app.add_option("--seed", settings.seed);
  return example::run(app, argc, argv, [&] {
    if (file->empty()) settings.skip_unfit = true;
    if (settings.model == "bigram") run<Bigram>(settings, 0.05F);
    if (settings.model == "rnn") run<Reader<cg::RNN<64, 128>>>(settings, 5e-3F);
    if (settings.model == "gru") run<Reader<cg::GRU<64, 128>>>(settings, 5e-3F);
    if (settings.model == "gpt") run<GPT>(settings, 4e-3F);
  });
}
