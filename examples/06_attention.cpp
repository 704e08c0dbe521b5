// Attention over six words of a Turkish sentence, "the cat drank the milk because it was hungry", with made-up vectors.
#include <CLI/CLI.hpp>
#include <array>
#include <constgrad/constgrad.hpp>
#include <cstdio>

#include "common/csv.hpp"
#include "common/program.hpp"

namespace cg = constgrad;

constexpr std::array words{"kedi", "sütü", "içti", "çünkü", "o", "acıkmıştı"};
constexpr cg::Tensor<float, 6, 3> vectors{
    {{2.7, 0.3, 0}, {0.3, 2.4, 0.3}, {0.6, 0.9, 2.7}, {0, 0.3, 0.6}, {2.4, 0.6, 0.3}, {1.5, 0.3, 1.8}}};

int main(int argc, char** argv) {
  CLI::App app{"Shows which words \"o\" (it) attends to."};
  std::string path;
  app.add_option("--output", path, "Write all weights as CSV, for 06_attention.gnuplot");
  return example::run(app, argc, argv, [&] {
    const auto [mixed, weights] = cg::attention_with_weights(vectors, vectors, vectors);
    for (std::size_t key = 0; key < 6; ++key)
      std::printf("%3.0f%%  %s\n", 100 * static_cast<double>(weights(0, 4, key)), words.at(key));
    if (path.empty()) return;
    example::Csv file(path, "key,query,percent,key word,query word");
    for (std::size_t query = 0; query < 6; ++query) {
      for (std::size_t key = 0; key < 6; ++key)
        file.row(key, query, 100 * weights(0, query, key), words.at(key), words.at(query));
    }
  });
}
