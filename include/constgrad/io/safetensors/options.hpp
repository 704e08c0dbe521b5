// How a caller describes a file with other names, and what a load reports.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "constgrad/core/target.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// For files with other names. A pattern is a run of whole labels: `attn.c_proj` matches `h.0.attn.c_proj.weight`, and
/// `proj` does not. Patterns are matched against the file's names.
struct LoadOptions {
  /// Replaces patterns, in order; "" as a pattern adds a prefix.
  std::vector<std::pair<std::string, std::string>> rename = {};
  /// Matrices that are stored [in, out].
  std::vector<std::string> transpose = {};
  /// Tensors of doubtful layout that are stored as the model has them.
  std::vector<std::string> keep_layout = {};
  /// Tensors that the model has no use for.
  std::vector<std::string> ignore = {};
  /// Tensors on one side only are reported, not refused. Shapes must still agree.
  bool partial = false;
  /// Pairs of whole names: one that the file leaves out, and the stored one that has its numbers.
  std::vector<std::pair<std::string, std::string>> tied = {};
};

/// What a load left out or inferred.
struct LoadReport {
  std::vector<std::string> missing;          // In the model only; these keep their values.
  std::vector<std::string> unexpected;       // In the file only.
  std::vector<std::string> tied;             // In the model, and filled from a tensor that it is tied to.
  std::vector<std::string> unused_patterns;  // In the options, and without a match in the file.
};

namespace safetensors {

inline bool matches(const std::string& name, const std::string& pattern) {
  return ('.' + name + '.').find('.' + pattern + '.') != std::string::npos;
}

inline bool matches_any(const std::string& name, const std::vector<std::string>& patterns) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& pattern) { return safetensors::matches(name, pattern); });
}

inline std::string replaced(const std::string& name, const std::string& pattern, const std::string& replacement) {
  if (pattern.empty()) return replacement.empty() ? name : replacement + '.' + name;
  std::string text = '.' + name + '.';
  const std::string from = '.' + pattern + '.';
  const std::string to = replacement.empty() ? "." : '.' + replacement + '.';
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size() - 1))
    text.replace(at, from.size(), to);
  return text.size() < 2 ? "" : text.substr(1, text.size() - 2);
}

/// Without the labels that DataParallel and torch.compile add.
inline std::string unwrapped(const std::string& name) {
  return safetensors::replaced(safetensors::replaced(name, "module", ""), "_orig_mod", "");
}

}  // namespace safetensors
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
