// Runs all-MiniLM-L6-v2 or distilgpt2 on lines of token ids. 09_pretrained.py makes those from text.
#include <CLI/CLI.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/io/safetensors.hpp>
#include <iomanip>
#include <iostream>
#include <memory>
#include <sstream>

#include "common/program.hpp"

namespace cg = constgrad;

using MiniLM = cg::BERT<30522, 512, 384, 12, 1536, 6>;

struct GPT2Options : cg::GPTOptions {
  static constexpr bool tied_head = true;
};
using DistilGPT2 = cg::GPT<50257, 1024, 768, 12, 6, GPT2Options>;

const cg::LoadOptions bert_names{.rename = {{"embeddings.LayerNorm", "norm"},
                                            {"embeddings", ""},
                                            {"layer", "layers"},
                                            {"attention.self", "self_attn"},
                                            {"attention.output.dense", "self_attn.out_proj"},
                                            {"attention.output.LayerNorm", "norm1"},
                                            {"intermediate.dense", "linear1"},
                                            {"output.dense", "linear2"},
                                            {"output.LayerNorm", "norm2"}},
                                 .ignore = {"pooler"}};

const cg::LoadOptions gpt2_names{.rename = {{"transformer", ""},
                                            {"h", "transformer.layers"},
                                            {"ln_f", "transformer.norm"},
                                            {"attn.c_attn.weight", "self_attn.in_proj_weight"},
                                            {"attn.c_attn.bias", "self_attn.in_proj_bias"},
                                            {"attn.c_proj", "self_attn.out_proj"},
                                            {"mlp.c_fc", "linear1"},
                                            {"mlp.c_proj", "linear2"},
                                            {"ln_1", "norm1"},
                                            {"ln_2", "norm2"}},
                                 .transpose = {"c_attn", "c_proj", "c_fc"}};

/// The sum over the real tokens, scaled to length 1.
constexpr auto sentence_embedding = [](const auto& model, auto tokens, auto length) {
  const auto is_padding = cg::positions(tokens) >= length;
  const auto total = cg::matmul(cg::cast<float>(!is_padding), model(tokens, cg::padding(is_padding)));
  return total / cg::sqrt(cg::dot(total, total));
};

/// Prints `answer(tokens)` for each line of the input.
void for_each_line(auto answer) {
  std::string text;
  for (int line = 1; std::getline(std::cin, text); ++line) {
    std::istringstream numbers(text);
    const std::vector<int> tokens{std::istream_iterator<int>(numbers), {}};
    if (!numbers.eof() || tokens.empty())
      throw std::runtime_error("input, line " + std::to_string(line) + ": expected token ids with spaces between them");
    for (const auto number : answer(tokens)) std::cout << std::setprecision(9) << number << ' ';
    std::cout << '\n' << std::flush;
  }
}

void embed(const std::filesystem::path& weights) {
  const auto model = std::make_unique<MiniLM>();
  cg::load(*model, weights, bert_names);
  const auto workspace =
      std::make_unique<cg::InferenceWorkspace<decltype(sentence_embedding), MiniLM, cg::Tensor<int, 512>, int>>();
  for_each_line([&](const std::vector<int>& tokens) {
    return cg::with_length<16, 48, 160, 512>(tokens.size(), [&](auto length) {
      cg::Tensor<int, length> padded;
      std::copy(tokens.begin(), tokens.end(), padded.begin());
      return cg::evaluate(*workspace, sentence_embedding, *model, padded, static_cast<int>(tokens.size()));
    });
  });
}

void continue_text(const std::filesystem::path& weights, std::size_t count) {
  const auto model = std::make_unique<DistilGPT2>();
  cg::load(*model, weights, gpt2_names);
  const auto decoder = std::make_unique<cg::Decoder<DistilGPT2>>(*model);
  std::vector<int> output(count);
  cg::Random unused;
  for_each_line([&](const std::vector<int>& prompt) {
    decoder->reset();
    return cg::generate(*decoder, prompt, output, {.temperature = 0, .end = 50256}, unused);
  });
}

int main(int argc, char** argv) {
  CLI::App app{"Reads a line of token ids, and prints a sentence embedding or a greedy continuation."};
  std::string task;
  std::filesystem::path folder;
  std::size_t count = 30;
  app.add_option("task", task, "embed runs all-MiniLM-L6-v2; continue runs distilgpt2")
      ->required()
      ->check(CLI::IsMember({"embed", "continue"}));
  app.add_option("folder", folder, "Holds the model's model.safetensors")->required();
  app.add_option("--tokens", count, "The length of a continuation")->check(CLI::Range(1, 1024))->capture_default_str();
  return example::run(app, argc, argv, [&] {
    task == "embed" ? embed(folder / "model.safetensors") : continue_text(folder / "model.safetensors", count);
  });
}
