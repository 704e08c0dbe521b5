// Finds what a caller wrote in `LoadOptions` that has no effect on a file.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "constgrad/io/safetensors/header.hpp"
#include "constgrad/io/safetensors/options.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

struct UnusedPattern {
  std::string option;
  std::string pattern;
};

/// `names` has the file's tensors, also under the names that they are tied to.
inline std::vector<UnusedPattern> unused_patterns(const LoadOptions& options,
                                                  const std::map<std::string, const Entry*>& names,
                                                  const Header& header) {
  std::vector<UnusedPattern> unused;
  std::vector<std::string> renamed;
  renamed.reserve(names.size());
  for (const auto& named : names) renamed.push_back(named.first);
  for (const auto& [pattern, replacement] : options.rename) {
    bool used = pattern.empty();
    for (std::string& name : renamed) {
      used = used || safetensors::matches(name, pattern);
      name = safetensors::replaced(name, pattern, replacement);
    }
    if (!used) unused.push_back({"rename", pattern});
  }
  const auto check = [&](const char* option, const std::vector<std::string>& patterns, bool matrices_only) {
    for (const std::string& pattern : patterns) {
      const auto is_match = [&](const auto& named) {
        return safetensors::matches(named.first, pattern) && (!matrices_only || named.second->shape.size() == 2);
      };
      if (std::none_of(names.begin(), names.end(), is_match)) unused.push_back({option, pattern});
    }
  };
  check("transpose", options.transpose, true);
  check("keep_layout", options.keep_layout, false);
  check("ignore", options.ignore, false);
  for (const auto& tie : options.tied) {
    if (!header.tensors.contains(tie.second)) unused.push_back({"tied", tie.second});
  }
  return unused;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
