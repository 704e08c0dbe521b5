// A file of names, or of any short items, as tokens.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/text.hpp"
#include "common/vocabulary.hpp"

namespace example {

struct NameList {
  static constexpr int boundary = 0;  // Starts and ends a name.
  Vocabulary alphabet{{}};
  std::vector<Tokens> names;
  std::size_t skipped = 0;

  /// `symbols` counts the boundary. Lines that do not fit are an error, unless `skip_unfit`.
  NameList(const std::filesystem::path& path, std::size_t symbols, std::size_t longest, bool skip_unfit) {
    const std::vector<Line> lines = read_lines(path);
    std::vector<Words> spelled;
    for (const Line& line : lines) {
      Words& letters = spelled.emplace_back();
      for (const char32_t letter : utf8::utf8to32(ascii_lower(line.text))) utf8::append(letter, letters.emplace_back());
      if (letters.size() > longest && !skip_unfit) {
        fail_at(path.string(), line.number,
                "it has " + std::to_string(letters.size()) + " characters, and the limit is " +
                    std::to_string(longest) + ". Use --skip-unfit");
      }
    }
    alphabet = Vocabulary::commonest(spelled, {""}, skip_unfit ? symbols : std::string::npos);
    if (alphabet.words().size() > symbols) {
      throw std::runtime_error(path.string() + ": it has " + std::to_string(alphabet.words().size() - 1) +
                               " different symbols, and the limit is " + std::to_string(symbols - 1) +
                               ". Use --skip-unfit to keep the commonest");
    }
    for (const Words& letters : spelled) {
      const Tokens name = alphabet.encode(letters, boundary);
      if (name.size() <= longest && std::count(name.begin(), name.end(), boundary) == 0) names.push_back(name);
    }
    skipped = lines.size() - names.size();
    if (names.size() < 2)
      throw std::runtime_error(path.string() + ": it needs at least 2 usable lines, and has " +
                               std::to_string(names.size()));
  }
};

}  // namespace example
