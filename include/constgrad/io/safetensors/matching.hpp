// Pairs a model's tensors with a file's, and lists all that does not fit.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "constgrad/io/print.hpp"
#include "constgrad/io/safetensors/contents.hpp"
#include "constgrad/io/safetensors/header.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {

/// For files with other names. A pattern is a run of whole labels: `attn.c_proj` matches `h.0.attn.c_proj.weight`, and
/// `proj` does not. Patterns are matched against the file's names.
struct LoadOptions {
  std::vector<std::pair<std::string, std::string>> rename =
      {};                                     // Replaces patterns, in order; "" as a pattern adds a prefix.
  std::vector<std::string> transpose = {};    // Matrices that are stored [in, out].
  std::vector<std::string> keep_layout = {};  // Matrices with GPT-2's names that are stored [out, in].
  std::vector<std::string> ignore = {};       // Tensors that the model has no use for.
  bool partial = false;  // Tensors on one side only are reported, not refused. Shapes must still agree.
};

/// What a partial load left out.
struct LoadReport {
  std::vector<std::string> missing;     // In the model only; these keep their values.
  std::vector<std::string> unexpected;  // In the file only.
};

namespace safetensors {

inline bool matches(const std::string& name, const std::string& pattern) {
  return ('.' + name + '.').find('.' + pattern + '.') != std::string::npos;
}

inline bool matches_any(const std::string& name, const std::vector<std::string>& patterns) {
  return std::any_of(patterns.begin(), patterns.end(),
                     [&](const std::string& pattern) { return matches(name, pattern); });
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
  return replaced(replaced(name, "module", ""), "_orig_mod", "");
}

/// State that PyTorch saves, and that a model here computes or has no need of.
inline bool is_bookkeeping(const std::string& name, const Entry& entry) {
  return matches_any(name, {"position_ids", "num_batches_tracked", "attn.masked_bias"}) ||
         (matches(name, "attn.bias") && entry.shape.size() == 4);
}

struct Match {
  std::string name;  // In the file.
  const Entry* entry = nullptr;
  bool transposed = false;
};

class Matcher {
 public:
  /// `own_tensors`: whether the extra tensors of a checkpoint are wanted.
  Matcher(const Header& header, const LoadOptions& options, bool own_tensors) : header_(header), options_(options) {
    for (const auto& [name, entry] : header.tensors) {
      if (own_tensors || !name.starts_with(own)) offer(name, entry);
      if (matches_any(name, {"c_attn.weight", "c_fc.weight"}) && entry.shape.size() == 2 &&
          entry.shape[0] > entry.shape[1]) {
        stores_out_in_ = true;
      }
    }
    // Of tied weights, one is stored, and the metadata maps the other names to it.
    for (const auto& [alias, name] : header.metadata) {
      if (header.tensors.contains(name) && !header.tensors.contains(alias)) offer(alias, header.tensors.at(name));
    }
  }

  /// The file's tensor for each target; one with a null entry is missing.
  template <class T>
  std::vector<Match> match(const Contents<T>& contents) {
    std::vector<Match> found;
    std::set<const Entry*> used;
    for (const Target<T>& target : contents.tensors) {
      const Match& candidate = found.emplace_back(find(target.name));
      if (candidate.entry == nullptr) {
        report.missing.push_back(target.name);
        if (!options_.partial)
          problems.push_back("missing " + in_quotes(target.name) + ": the model has " +
                             detail::shape_text(target.shape));
      } else {
        used.insert(candidate.entry);
        check_fit(candidate, target.shape, target.is_weight);
      }
    }
    for (const auto& [key, offer] : offers_) {
      if (!used.insert(offer.entry).second || is_bookkeeping(offer.name, *offer.entry)) continue;
      report.unexpected.push_back(offer.name);
      if (!options_.partial)
        problems.push_back("unexpected " + in_quotes(offer.name) + ": the file has " +
                           detail::shape_text(offer.entry->shape));
    }
    if (options_.partial && !found.empty() && report.missing.size() == found.size())
      problems.emplace_back("no name in the file is one of the model's");
    if (header_.metadata.contains(format_key)) check_activations(contents.metadata);
    return found;
  }

  LoadReport report;
  std::vector<std::string> problems;

 private:
  [[nodiscard]] std::string renamed(std::string name) const {
    for (const auto& [pattern, replacement] : options_.rename) name = replaced(name, pattern, replacement);
    return name;
  }

  void offer(const std::string& name, const Entry& entry) {
    if (matches_any(name, options_.ignore)) return;
    offers_.emplace(unwrapped(renamed(name)),
                    Match{name, &entry, entry.shape.size() == 2 && matches_any(name, options_.transpose)});
  }

  /// A model may itself have a member called `module`, so among several candidates the exact name wins.
  Match find(const std::string& name) {
    const auto [first, last] = offers_.equal_range(unwrapped(name));
    if (first == last) return {};
    if (std::next(first) == last) return first->second;
    const auto is_exact = [&](const auto& offer) { return renamed(offer.second.name) == name; };
    if (std::count_if(first, last, is_exact) == 1) return std::find_if(first, last, is_exact)->second;
    problems.push_back("both " + in_quotes(first->second.name) + " and " + in_quotes(std::next(first)->second.name) +
                       " could be " + in_quotes(name));
    return first->second;
  }

  void check_fit(const Match& found, const std::vector<std::uint64_t>& shape, bool is_weight) {
    const Entry& entry = *found.entry;
    const std::vector<std::uint64_t> reversed(entry.shape.rbegin(), entry.shape.rend());
    const std::string name = in_quotes(found.name);
    if ((found.transposed ? reversed : entry.shape) != shape) {
      const bool turnable = !found.transposed && shape.size() == 2 && reversed == shape;
      problems.push_back("misshapen " + name + ": the model has " + detail::shape_text(shape) + ", the file " +
                         detail::shape_text(entry.shape) + (found.transposed ? " before transposing" : "") +
                         (turnable ? ". If it is stored [in, out], list it in LoadOptions::transpose" : ""));
    } else if (entry.dtype->decode == nullptr || (is_weight && !entry.dtype->real)) {
      problems.push_back(name + " has the dtype " + std::string(entry.dtype->name) +
                         ". Convert it to F16, BF16, F32 or F64");
    } else if (shape.size() == 2 && !found.transposed && !stores_out_in_ && !header_.metadata.contains(format_key) &&
               shape[0] == shape[1] &&
               matches_any(found.name, {"c_proj.weight", "q_attn.weight", "c_attn.weight", "c_fc.weight"}) &&
               !matches_any(found.name, options_.keep_layout)) {
      problems.push_back(
          name +
          " is square, and GPT-2 files store it [in, out]. List it in LoadOptions::transpose, or else in keep_layout");
    }
  }

  /// A partial or renamed load compares the places that have an activation on both sides.
  void check_activations(const Metadata& model) {
    std::map<std::string, std::pair<std::string, std::string>> places;
    for (const auto& [key, name] : model) {
      if (key.starts_with(activation_prefix)) places[key.substr(activation_prefix.size())].first = name;
    }
    for (const auto& [key, name] : header_.metadata) {
      if (key.starts_with(activation_prefix)) places[renamed(key.substr(activation_prefix.size()))].second = name;
    }
    const bool whole = !options_.partial && options_.rename.empty();
    for (const auto& [place, names] : places) {
      if (names.first == names.second || (!whole && (names.first.empty() || names.second.empty()))) continue;
      const auto text = [](const std::string& name) { return name.empty() ? "none" : in_quotes(name); };
      problems.push_back("activation or setting at " + in_quotes(place) + ": the model has " + text(names.first) +
                         ", the file " + text(names.second));
    }
  }

  const Header& header_;
  const LoadOptions& options_;
  std::multimap<std::string, Match> offers_;
  bool stores_out_in_ = false;
};

}  // namespace safetensors
}  // namespace constgrad::inline CONSTGRAD_TARGET
