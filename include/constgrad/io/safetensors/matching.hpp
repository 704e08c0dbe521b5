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
#include "constgrad/io/safetensors/layouts.hpp"
#include "constgrad/io/safetensors/options.hpp"
#include "constgrad/io/safetensors/ties.hpp"
#include "constgrad/io/safetensors/unused_patterns.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

/// State that PyTorch saves, and that a model here computes or has no need of.
inline bool is_bookkeeping(const std::string& name, const Entry& entry) {
  return safetensors::matches_any(name, {"position_ids", "num_batches_tracked", "attn.masked_bias"}) ||
         (safetensors::matches(name, "attn.bias") && entry.shape.size() == 4);
}

struct Match {
  std::string name;  // In the file.
  const Entry* entry = nullptr;
  bool transposed = false;
};

/// What the library knows about a load, beside the caller's options.
struct Reading {
  bool own_tensors = false;      // The extra tensors of a checkpoint are wanted.
  bool ties_embeddings = false;  // A Hugging Face configuration says that the head shares the token embeddings.
};

class Matcher {
 public:
  Matcher(const Header& header, const LoadOptions& options, const Reading& reading)
      : header_(header), options_(options), layouts_(header, options) {
    for (const auto& [name, entry] : header.tensors) {
      if (reading.own_tensors || !name.starts_with(own)) offer(offers_, name, entry);
    }
    // Of tied weights, one is stored. `safetensors.torch.save_model` maps the other names to it in the metadata.
    for (const auto& [alias, name] : header.metadata) {
      if (header.tensors.contains(name) && !header.tensors.contains(alias))
        offer(offers_, alias, header.tensors.at(name));
    }
    const bool is_ours = header.metadata.contains(format_key);
    Ties ties = reading.ties_embeddings && !is_ours ? safetensors::hugging_face_ties(header) : Ties{};
    for (const auto& [alias, name] : options.tied) ties[alias] = name;
    for (const auto& [alias, name] : ties) {
      if (header.tensors.contains(name) && !header.tensors.contains(alias))
        offer(ties_, alias, header.tensors.at(name));
    }
  }

  /// The file's tensor for each target; one with a null entry is missing.
  template <class T>
  std::vector<Match> match(const Contents<T>& contents) {
    std::vector<Match> found;
    found.reserve(contents.tensors.size());
    for (const Target<T>& target : contents.tensors)
      found.push_back(match_one(target.name, target.shape, target.is_weight));
    for (const auto& [key, offer] : offers_) {
      if (!used_.insert(offer.entry).second || safetensors::is_bookkeeping(offer.name, *offer.entry)) continue;
      report.unexpected.push_back(offer.name);
      if (!options_.partial)
        problems.push_back("unexpected " + safetensors::in_quotes(offer.name) + ": the file has " +
                           detail::shape_text(offer.entry->shape));
    }
    if (options_.partial && !found.empty() && report.missing.size() == found.size())
      problems.emplace_back("no name in the file is one of the model's");
    if (header_.metadata.contains(format_key)) check_activations(contents.metadata);
    check_patterns();
    return found;
  }

  LoadReport report;
  std::vector<std::string> problems;

 private:
  using Offers = std::multimap<std::string, Match>;  // By the name that a tensor would have in the model.

  [[nodiscard]] std::string renamed(std::string name) const {
    for (const auto& [pattern, replacement] : options_.rename) name = safetensors::replaced(name, pattern, replacement);
    return name;
  }

  void offer(Offers& offers, const std::string& name, const Entry& entry) {
    names_.emplace(name, &entry);
    if (safetensors::matches_any(name, options_.ignore)) return;
    offers.emplace(safetensors::unwrapped(renamed(name)),
                   Match{name, &entry, entry.shape.size() == 2 && safetensors::matches_any(name, options_.transpose)});
  }

  /// A model may itself have a member called `module`, so among several candidates the exact name wins.
  Match find(const Offers& offers, const std::string& name) {
    const auto [first, last] = offers.equal_range(safetensors::unwrapped(name));
    if (first == last) return {};
    if (std::next(first) == last) return first->second;
    const auto is_exact = [&](const auto& offer) { return renamed(offer.second.name) == name; };
    if (std::count_if(first, last, is_exact) == 1) return std::find_if(first, last, is_exact)->second;
    problems.push_back("both " + safetensors::in_quotes(first->second.name) + " and " +
                       safetensors::in_quotes(std::next(first)->second.name) + " could be " +
                       safetensors::in_quotes(name));
    return first->second;
  }

  Match match_one(const std::string& name, const Extents& shape, bool is_weight) {
    Match found = find(offers_, name);
    if (found.entry == nullptr) {
      // A head of another shape is a new one, which a partial load leaves alone.
      found = find(ties_, name);
      if (found.entry != nullptr && options_.partial && shape_of(found) != shape) found = {};
      if (found.entry != nullptr) report.tied.push_back(name);
    }
    if (found.entry == nullptr) {
      report.missing.push_back(name);
      if (!options_.partial) {
        problems.push_back("missing " + safetensors::in_quotes(name) + ": the model has " + detail::shape_text(shape) +
                           safetensors::tying_hint(header_, shape));
      }
    } else {
      used_.insert(found.entry);
      loaded_.push_back(name);
      check_fit(found, name, shape, is_weight);
    }
    return found;
  }

  static Extents shape_of(const Match& found) {
    const Extents& stored = found.entry->shape;
    return found.transposed ? Extents(stored.rbegin(), stored.rend()) : stored;
  }

  void check_fit(const Match& found, const std::string& target, const Extents& shape, bool is_weight) {
    const Entry& entry = *found.entry;
    const std::string name = safetensors::in_quotes(found.name);
    if (entry.dtype == nullptr) {
      problems.push_back(name + " has the unknown dtype " + safetensors::in_quotes(entry.dtype_name) +
                         ". Convert it to F16, BF16, F32 or F64");
    } else if (shape_of(found) != shape) {
      const bool turnable = !found.transposed && shape.size() == 2 && Extents{shape[1], shape[0]} == entry.shape;
      problems.push_back("misshapen " + name + ": the model has " + detail::shape_text(shape) + ", the file " +
                         detail::shape_text(entry.shape) + (found.transposed ? " before transposing" : "") +
                         (turnable ? ". If it is stored [in, out], list it in LoadOptions::transpose" : ""));
    } else if (entry.dtype->decode == nullptr || (is_weight && !entry.dtype->real)) {
      problems.push_back(name + " has the dtype " + entry.dtype_name + ". Convert it to F16, BF16, F32 or F64");
    } else if (!found.transposed && layouts_.is_unproven(found.name, shape)) {
      if (shape.size() == 2) unproven_ = name;
      if (const std::string doubt = layouts_.doubt(found.name, target, shape); !doubt.empty())
        problems.push_back(name + doubt);
    }
  }

  /// One set of options may serve several files, so a pattern without a match is no error by itself. It is one where
  /// it was probably meant for a tensor that is now loaded wrongly, and no other check would show that.
  void check_patterns() {
    const std::vector<UnusedPattern> unused = safetensors::unused_patterns(options_, names_, header_);
    const auto text = [](const UnusedPattern& one) {
      return safetensors::in_quotes(one.pattern) + " in LoadOptions::" + one.option + " matches nothing in the file";
    };
    std::vector<std::string> hints;
    for (const UnusedPattern& one : unused) {
      report.unused_patterns.push_back(one.pattern);
      const auto is_meant = [&](const std::string& name) { return safetensors::matches(name, one.pattern); };
      if (one.option == "transpose" && !unproven_.empty()) {
        problems.push_back(text(one) + ", and the square " + unproven_ +
                           " would load as it is stored. Correct the pattern, or remove it");
      } else if (one.option == "ignore" && std::any_of(loaded_.begin(), loaded_.end(), is_meant)) {
        problems.push_back(text(one) + ", and the model's tensors of that name would be loaded. Use the file's name");
      } else {
        hints.push_back("note: " + text(one));
      }
    }
    if (!problems.empty()) problems.insert(problems.end(), hints.begin(), hints.end());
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
      const auto text = [](const std::string& name) { return name.empty() ? "none" : safetensors::in_quotes(name); };
      problems.push_back("activation or setting at " + safetensors::in_quotes(place) + ": the model has " +
                         text(names.first) + ", the file " + text(names.second));
    }
  }

  const Header& header_;
  const LoadOptions& options_;
  Layouts layouts_;
  std::map<std::string, const Entry*> names_;  // All that patterns are matched against.
  Offers offers_;
  Offers ties_;  // For the targets that have no offer.
  std::set<const Entry*> used_;
  std::vector<std::string> loaded_;  // The model's names.
  std::string unproven_;             // A square matrix that nothing says the layout of, in quotes.
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
