// A checkpoint of a run with early stopping holds two sets of weights: the last, to go on from, and the best.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>
#include <string>

#include "constgrad/io/safetensors/header.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

inline const std::string best_label = "constgrad.best";
inline const std::string history_key = "constgrad.history";

/// Puts the weights that `fit` returns under the model's names. They are the best ones, if any epoch has a finite
/// validation loss.
inline void prefer_best_weights(Header& header) {
  if (!header.metadata.contains(history_key)) return;
  const nlohmann::json epochs = nlohmann::json::parse(header.metadata.at(history_key), nullptr, false);
  const auto is_scored = [](const nlohmann::json& epoch) {
    return epoch.contains("validation_loss") && epoch["validation_loss"].is_number();
  };
  if (epochs.is_array() && std::none_of(epochs.begin(), epochs.end(), is_scored)) return;
  for (auto& [name, entry] : header.tensors) {
    const auto best = header.tensors.find(best_label + "." + name);
    if (best != header.tensors.end()) entry = best->second;
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
