// Words or letters, and their numbers.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

namespace example {

using Tokens = std::vector<int>;
using Words = std::vector<std::string>;

class Vocabulary {
 public:
  explicit Vocabulary(Words words) : words_(std::move(words)) {
    for (const std::string& word : words_) numbers_.emplace(word, static_cast<int>(numbers_.size()));
  }

  /// The reserved words, then the commonest of the texts' until there are `size`. Ties go by spelling.
  static Vocabulary commonest(const std::vector<Words>& texts, Words reserved, std::size_t size) {
    std::map<std::string, std::size_t> counts;
    for (const Words& text : texts) {
      for (const std::string& word : text) ++counts[word];
    }
    for (const std::string& word : reserved) counts.erase(word);
    std::vector<std::pair<std::string, std::size_t>> ranked(counts.begin(), counts.end());
    std::sort(ranked.begin(), ranked.end(),
              [](const auto& a, const auto& b) { return std::tie(b.second, a.first) < std::tie(a.second, b.first); });
    for (std::size_t i = 0; i < ranked.size() && reserved.size() < size; ++i) reserved.push_back(ranked[i].first);
    return Vocabulary(std::move(reserved));
  }

  [[nodiscard]] const Words& words() const { return words_; }
  [[nodiscard]] bool contains(const std::string& word) const { return numbers_.contains(word); }

  [[nodiscard]] Tokens encode(const Words& text, int unknown) const {
    Tokens tokens;
    for (const std::string& word : text) tokens.push_back(contains(word) ? numbers_.at(word) : unknown);
    return tokens;
  }

  /// A model may have more tokens than there are words; those are left out.
  [[nodiscard]] std::string decode(const auto& tokens, const std::string& separator) const {
    std::string text;
    for (const int token : tokens) {
      if (static_cast<std::size_t>(token) < words_.size())
        text.append(text.empty() ? "" : separator).append(words_[static_cast<std::size_t>(token)]);
    }
    return text;
  }

 private:
  Words words_;
  std::unordered_map<std::string, int> numbers_;
};

}  // namespace example
