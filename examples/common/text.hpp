// UTF-8 text files with one item a line.
#pragma once

#include <utf8.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

namespace example {

struct Line {
  std::string text;
  std::size_t number;
};

[[noreturn]] inline void fail_at(const std::string& file, std::size_t line, const std::string& cause) {
  throw std::runtime_error(file + ", line " + std::to_string(line) + ": " + cause);
}

/// A line without a byte-order mark and without the white space around it.
inline std::string cleaned(std::string text, const std::string& file, std::size_t number) {
  if (!utf8::is_valid(text) || text.find('\0') != std::string::npos)
    fail_at(file, number, "this is not UTF-8. Save the file as UTF-8");
  if (utf8::starts_with_bom(text)) text.erase(0, 3);
  text.erase(text.find_last_not_of(" \t\r") + 1);
  text.erase(0, text.find_first_not_of(" \t\r"));
  if (text.find('\r') != std::string::npos)
    fail_at(file, number, "it has a lone carriage return. End lines with LF or CRLF");
  return text;
}

/// The lines that are not blank.
inline std::vector<Line> read_lines(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<Line> lines;
  std::string text;
  for (std::size_t number = 1; std::getline(file, text); ++number) {
    text = cleaned(text, path.string(), number);
    if (!text.empty()) lines.push_back({text, number});
  }
  if (!file.eof()) throw std::runtime_error(path.string() + ": cannot read: " + std::generic_category().message(errno));
  if (lines.empty()) throw std::runtime_error(path.string() + ": it has no text");
  return lines;
}

/// Two files whose lines belong together.
inline std::pair<std::vector<Line>, std::vector<Line>> read_parallel(const std::filesystem::path& first,
                                                                     const std::filesystem::path& second) {
  auto a = read_lines(first);
  auto b = read_lines(second);
  if (a.size() != b.size()) {
    throw std::runtime_error(first.string() + " has " + std::to_string(a.size()) + " lines of text, and " +
                             second.string() + " has " + std::to_string(b.size()));
  }
  // With gaps at different places in both files, the gaps are missing sentences, and closing them would shift the
  // pairs.
  const auto has_gaps = [](const std::vector<Line>& lines) {
    return lines.back().number - lines.front().number >= lines.size();
  };
  const auto [in_a, in_b] =
      std::mismatch(a.begin(), a.end(), b.begin(), [](const Line& x, const Line& y) { return x.number == y.number; });
  if (in_a != a.end() && has_gaps(a) && has_gaps(b)) {
    fail_at((in_a->number > in_b->number ? first : second).string(), std::min(in_a->number, in_b->number),
            "it is blank, and the other file's is not. Remove the pair");
  }
  return {std::move(a), std::move(b)};
}

inline std::vector<std::string> words_of(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

inline std::string ascii_lower(std::string text) {
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

}  // namespace example
