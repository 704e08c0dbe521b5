// Trains an encoder-decoder transformer on two parallel text files, and translates with it.
#include <CLI/CLI.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/train/progress.hpp>
#include <deque>
#include <iostream>
#include <memory>
#include <numeric>

#include "common/packing.hpp"
#include "common/program.hpp"
#include "common/team.hpp"
#include "common/text.hpp"
#include "common/vocabulary.hpp"

namespace cg = constgrad;
namespace fs = std::filesystem;
using example::Tokens;
using example::Vocabulary;
using example::Words;

constexpr std::size_t source_words = 4096;
constexpr std::size_t target_words = 6144;
constexpr std::size_t context = 64;
using Model = cg::Translator<source_words, target_words, context, 128, 4, 256, 3>;

const Words reserved{"<unk>", "<s>", "</s>"};
enum Reserved : int { unknown, start, end };  // NOLINT(performance-enum-size): these are tokens.

// Sentences are packed into rows, so a batch holds about 74 of 13 words, and hardly any padding.
constexpr std::size_t rows = 8;
using Side = example::Packed<rows, 128>;

constexpr auto loss = [](const auto& model, auto source, auto source_segments, auto inputs, auto segments, auto targets,
                         auto key) {
  const auto scores = model(source, inputs, cg::memory_segments(source_segments), cg::segments(segments), key);
  return cg::cross_entropy(scores, targets, {.label_smoothing = 0.1});
};

void check_length(const Words& words, const std::string& file, std::size_t line) {
  if (words.size() >= context)
    example::fail_at(
        file, line,
        "it has " + std::to_string(words.size()) + " words, and the limit is " + std::to_string(context - 1));
}

Vocabulary read_vocabulary(const fs::path& path) {
  Words words;
  for (const example::Line& line : example::read_lines(path)) words.push_back(line.text);
  return Vocabulary(words);
}

/// Encodes one side of the corpus. Its vocabulary is saved beside the model, or must equal the one that is there.
std::vector<Tokens> encode(const std::vector<example::Line>& lines, const fs::path& file, std::size_t size,
                           const fs::path& saved, bool keeps_files) {
  std::vector<Words> sentences;
  for (const example::Line& line : lines)
    check_length(sentences.emplace_back(example::words_of(line.text)), file.string(), line.number);
  const Vocabulary vocabulary = Vocabulary::commonest(sentences, reserved, size);
  if (keeps_files && !fs::exists(saved.parent_path() / "model.safetensors")) {
    example::Tokens all(vocabulary.words().size());
    std::iota(all.begin(), all.end(), 0);
    cg::write_atomically(saved, vocabulary.decode(all, "\n") + "\n");
  } else if (keeps_files && read_vocabulary(saved).words() != vocabulary.words()) {
    throw std::runtime_error(saved.parent_path().string() + " holds a model of other text. Choose another folder");
  }
  std::vector<Tokens> encoded;
  encoded.reserve(sentences.size());
  for (const Words& sentence : sentences) encoded.push_back(vocabulary.encode(sentence, unknown));
  return encoded;
}

struct Training {
  example::Team team;
  std::vector<Tokens> sources;
  std::vector<Tokens> targets;
  Model model;
  cg::Adam<Model> optimizer{{.beta2 = 0.98F}};

  /// Fills each row from the front of the queue, looking a little way ahead for sentences that fit its last gap.
  std::pair<Side, Side> take_batch(std::deque<std::size_t>& queue) const {
    std::pair<Side, Side> batch;
    for (std::size_t row = 0; row < rows; ++row) {
      for (auto next = queue.begin(); next != queue.end() && next - queue.begin() < 32;) {
        if (!batch.first.has_room(row, sources[*next].size()) ||
            !batch.second.has_room(row, targets[*next].size() + 1)) {
          ++next;
          continue;
        }
        batch.first.add(row, sources[*next]);
        batch.second.add_to_predict(row, targets[*next], start, end);
        next = queue.erase(next);
      }
    }
    return batch;
  }

  /// Each epoch is a function of the seed and its number, so the step count says where a resumed run is.
  void run(std::size_t epochs, std::uint64_t seed, const fs::path& checkpoint) {
    cg::Random random{seed};
    cg::initialize(model, seed);
    const std::string description =
        example::described(sources) + " to " + example::described(targets) + ", seed " + std::to_string(seed);
    cg::resume(team, model, optimizer, random, checkpoint, description);
    const std::size_t total = epochs * sources.size();
    const cg::schedule::Linear schedule{total, std::min(std::size_t{400} * 64, total / 10)};
    cg::Progress progress(total, "sentences", example::console(team));
    example::Watchdog watched;
    std::uint64_t steps_to_skip = optimizer.steps() + optimizer.skipped_steps();
    for (std::size_t epoch = 0; epoch < epochs; ++epoch) {
      std::deque<std::size_t> queue(sources.size());
      std::iota(queue.begin(), queue.end(), 0);
      cg::Random{seed + epoch}.shuffle(queue);
      double sum = 0;
      double steps = 0;
      while (!queue.empty()) {
        const std::size_t left = queue.size();
        const auto [from, to] = take_batch(queue);
        if (steps_to_skip > 0) {
          --steps_to_skip;
          progress.skip(left - queue.size());
          continue;
        }
        optimizer.options.learning_rate =
            2e-3F * static_cast<float>(schedule(((epoch + 1) * sources.size()) - ((left + queue.size() + 1) / 2)));
        const float value = watched(cg::train_step(team, loss, model, optimizer, from.inputs, from.segments, to.inputs,
                                                   to.segments, to.targets, cg::dropout_key(random)));
        sum += value;
        ++steps;
        progress.advance(left - queue.size(), value);
      }
      if (steps == 0) continue;
      cg::save_checkpoint(team, model, optimizer, random, checkpoint, description);
      progress.print("epoch " + std::to_string(epoch + 1) + "  loss " + std::to_string(sum / steps) + "  " +
                     std::to_string(optimizer.steps()) + " steps  " + std::to_string(progress.seconds()) + " s");
    }
  }
};

/// A typed word that the vocabulary lacks is tried in lower case, and without the punctuation at its end.
Words typed_words(const std::string& text, const Vocabulary& vocabulary) {
  Words words;
  for (std::string word : example::words_of(text)) {
    Words marks;
    while (!vocabulary.contains(word) && word.size() > 1 && word.find_last_of(".,;:!?") == word.size() - 1) {
      marks.emplace(marks.begin(), 1, word.back());
      word.pop_back();
    }
    words.push_back(vocabulary.contains(word) ? word : example::ascii_lower(word));
    words.insert(words.end(), marks.begin(), marks.end());
  }
  return words;
}

void translate(const fs::path& folder, bool beams) {
  const auto model = std::make_unique<Model>();
  cg::load(*model, folder / "model.safetensors");
  const Vocabulary from = read_vocabulary(folder / "source.txt");
  const Vocabulary to = read_vocabulary(folder / "target.txt");
  const auto decoder = std::make_unique<cg::Decoder<Model>>(*model);
  const auto search = std::make_unique<cg::BeamSearch<cg::Decoder<Model>, 4>>(*decoder);
  constexpr std::array<int, 1> prompt{start};
  std::array<int, context> output{};
  cg::Random unused;
  std::string text;
  for (std::size_t line = 1; std::getline(std::cin, text); ++line) {
    const Words words = typed_words(example::cleaned(text, "input", line), from);
    check_length(words, "input", line);
    decoder->encode(from.encode(words, unknown));
    if (!words.empty())
      std::cout << to.decode(beams ? (*search)(*decoder, prompt, output, end)
                                   : cg::generate(*decoder, prompt, output, {.temperature = 0, .end = end}, unused),
                             " ");
    std::cout << '\n' << std::flush;
  }
}

int main(int argc, char** argv) {
  CLI::App app{"Learns to translate, with --train; without it, translates each line of its input."};
  fs::path folder;
  std::vector<fs::path> files;
  std::size_t epochs = 10;
  std::uint64_t seed = 0;
  bool greedy = false;
  app.add_option("folder", folder, "Holds the model and its vocabularies; training resumes from it")->required();
  app.add_option("--train", files, "Two UTF-8 files with a sentence a line, and spaces between words")->expected(2);
  app.add_option("--epochs", epochs)->check(CLI::Range(1, 100000))->capture_default_str();
  app.add_option("--seed", seed);
  app.add_flag("--greedy", greedy, "Take the best word each time, in place of a search with four beams");
  return example::run(app, argc, argv, [&] {
    if (files.empty()) return translate(folder, !greedy);
    const auto [sources, targets] = example::read_parallel(files[0], files[1]);
    const auto training = std::make_unique<Training>();
    const bool first = training->team.rank() == 0;
    if (first) fs::create_directories(folder);
    training->sources = encode(sources, files[0], source_words, folder / "source.txt", first);
    training->targets = encode(targets, files[1], target_words, folder / "target.txt", first);
    training->run(epochs, seed, folder / "model.safetensors");
  });
}
