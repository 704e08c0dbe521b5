// Tied weights as Hugging Face's `save_pretrained` writes them: the other names are nowhere in the file, and only the
// model's config.json says that they share the token embeddings.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <system_error>
#include <vector>

#include "constgrad/io/safetensors/header.hpp"
#include "constgrad/io/safetensors/options.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

/// Maps each name that a file leaves out to the one that it stores.
using Ties = std::map<std::string, std::string>;

/// False unless the file is a configuration of `transformers` that ties the head to the token embeddings.
inline bool ties_embeddings(const std::filesystem::path& configuration) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(configuration, error)) return false;
  const nlohmann::json json = nlohmann::json::parse(std::ifstream(configuration), nullptr, false);
  if (!json.contains("model_type")) return false;
  if (json.contains("tie_word_embeddings")) return json["tie_word_embeddings"] == true;
  // Before version 5 it was on by default, and left out when it was on. A part's configuration may override it.
  if (json.contains("text_config") || json.contains("decoder")) return false;
  const auto version = json.find("transformers_version");
  if (version == json.end()) return true;
  const std::string text = version->is_string() ? version->get<std::string>() : "";
  return text.starts_with("3.") || text.starts_with("4.");
}

/// The name of the file's table of token embeddings. Empty unless there is exactly one.
inline std::string token_embeddings(const Header& header) {
  const std::vector<std::string> usual{"wte.weight", "embed_tokens.weight", "word_embeddings.weight", "shared.weight",
                                       "embed_in.weight"};
  std::vector<std::string> found;
  for (const auto& [name, entry] : header.tensors) {
    if (entry.shape.size() == 2 && safetensors::matches_any(name, usual)) found.push_back(name);
  }
  return found.size() == 1 ? found[0] : "";
}

/// The names that `transformers` ties when a configuration asks for it.
inline Ties hugging_face_ties(const Header& header) {
  const std::string table = safetensors::token_embeddings(header);
  if (table.empty()) return {};
  Ties ties;
  for (const char* head : {"lm_head", "embed_out", "proj_out", "vocab_projector"})
    ties[std::string(head) + ".weight"] = table;
  // A masked language model's head also has its bias under two names.
  for (const std::string head : {"cls.predictions", "predictions", "lm_head"}) {
    ties[head + ".decoder.weight"] = table;
    ties[head + ".decoder.bias"] = head + ".bias";
  }
  if (safetensors::matches(table, "shared.weight")) {
    for (const char* half : {"encoder.embed_tokens", "decoder.embed_tokens"})
      ties[safetensors::replaced(table, "shared", half)] = table;
  }
  return ties;
}

/// What to add to the message for a missing tensor of this shape.
inline std::string tying_hint(const Header& header, const Extents& shape) {
  const std::string table = shape.size() == 2 ? safetensors::token_embeddings(header) : "";
  if (table.empty() || header.tensors.at(table).shape != shape) return {};
  return ". If it is tied to " + safetensors::in_quotes(table) + ", say so in LoadOptions::tied";
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
