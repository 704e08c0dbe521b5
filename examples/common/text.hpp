// UTF-8 text files with one item a line.
#pragma once

#include <utf8.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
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
  text.erase(text.find_last_not_of(" \t\r\f\v") + 1);
  text.erase(0, text.find_first_not_of(" \t\r\f\v"));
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

/// Two files whose lines belong together by their numbers. A line may be blank only if it is blank in both.
inline std::pair<std::vector<Line>, std::vector<Line>> read_parallel(const std::filesystem::path& first,
                                                                     const std::filesystem::path& second) {
  auto a = read_lines(first);
  auto b = read_lines(second);
  const auto [in_a, in_b] = std::ranges::mismatch(a, b, {}, &Line::number, &Line::number);
  if (in_a != a.end() && in_b != b.end()) {
    fail_at((in_a->number > in_b->number ? first : second).string(), std::min(in_a->number, in_b->number),
            "it is blank, and the other file's is not. Give both files the same lines");
  }
  if (a.size() != b.size()) {
    throw std::runtime_error(first.string() + " has " + std::to_string(a.size()) + " lines of text, and " +
                             second.string() + " has " + std::to_string(b.size()));
  }
  return {std::move(a), std::move(b)};
}

/// A no-break space, as in text copied from a web page, also ends a word.
inline std::vector<std::string> words_of(std::string text) {
  for (std::size_t at = 0; (at = text.find("\302\240", at)) != std::string::npos;) text.replace(at, 2, " ");
  std::istringstream stream(text);
  return {std::istream_iterator<std::string>(stream), {}};
}

/// Tells one encoded text from another, so that a checkpoint resumes only its own run. The hash is FNV-1a.
inline std::string described(const std::vector<std::vector<int>>& lines) {
  std::uint32_t hash = 0x811c9dc5U;
  const auto mix = [&](int token) { hash = (hash ^ static_cast<std::uint32_t>(token)) * 0x01000193U; };
  for (const std::vector<int>& line : lines) {
    std::ranges::for_each(line, mix);
    mix(-1);
  }
  return std::to_string(lines.size()) + " lines with hash " + std::to_string(hash);
}

inline std::string ascii_lower(std::string text) {
  for (char& letter : text) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return text;
}

}  // namespace example
