// What `fit` adds to a checkpoint: its history, and the best weights so far.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "constgrad/io/checkpoint.hpp"
#include "constgrad/train/history.hpp"

namespace constgrad::inline CONSTGRAD_TARGET::detail {

inline const std::string run_key = "constgrad.run";
inline const std::string history_key = "constgrad.history";

inline std::string history_text(const History& history) {
  nlohmann::json epochs = nlohmann::json::array();
  for (const Epoch& epoch : history.epochs) {
    epochs.push_back({{"loss", epoch.loss},
                      {"learning_rate", epoch.learning_rate},
                      {"skipped_steps", epoch.skipped_steps},
                      {"seconds", epoch.seconds}});
    if (epoch.validation_loss) epochs.back()["validation_loss"] = *epoch.validation_loss;
  }
  return epochs.dump();
}

inline History history_from(const safetensors::Source& source, const safetensors::Header& header) {
  // JSON has null in place of numbers that are not finite.
  const auto real = [](const nlohmann::json& json) {
    return json.is_null() ? simd::not_a_number<double>() : json.get<double>();
  };
  History history;
  try {
    for (const auto& json : nlohmann::json::parse(header.metadata.at(history_key))) {
      Epoch& epoch = history.epochs.emplace_back(Epoch{real(json.at("loss")),
                                                       {},
                                                       real(json.at("learning_rate")),
                                                       json.at("skipped_steps"),
                                                       real(json.at("seconds"))});
      if (json.contains("validation_loss")) epoch.validation_loss = real(json["validation_loss"]);
    }
  } catch (const std::exception&) {
    source.fail("its training history is damaged");
  }
  return history;
}

/// The part of a run that lives outside the model and the optimizer.
template <class M>
struct RunState {
  std::string description;  // A checkpoint resumes only the run that it describes.
  Random random;
  History history;
  M* best = nullptr;

  template <class O>
  void save(const M& model, const O& optimizer, const std::filesystem::path& path) const {
    write_checkpoint(model, optimizer, random, path, [&](auto& contents) {
      contents.metadata[run_key] = description;
      contents.metadata[history_key] = history_text(history);
      if (best != nullptr) contents.add_tensors(*best, best_label + ".");
    });
  }

  template <class O>
  void resume(M& model, O& optimizer, const std::filesystem::path& path) {
    read_checkpoint(model, optimizer, random, path, {},
                    [&](auto& contents, const safetensors::Source& source, const safetensors::Header& header) {
                      const std::string saved = header.metadata.contains(run_key)
                                                    ? safetensors::in_quotes(header.metadata.at(run_key))
                                                    : "not from fit";
                      if (saved != safetensors::in_quotes(description)) {
                        source.fail("this checkpoint is " + saved + ", and the run is " +
                                    safetensors::in_quotes(description) + ". Remove it, or choose another path");
                      }
                      history = history_from(source, header);
                      if (best != nullptr) contents.add_tensors(*best, best_label + ".");
                    });
  }
};

}  // namespace constgrad::inline CONSTGRAD_TARGET::detail
