// What `fit` adds to a checkpoint: its history, the best weights so far, and the marks that tell it from other runs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>

#include "constgrad/io/checkpoint.hpp"
#include "constgrad/train/history.hpp"
#include "constgrad/train/resume/loss_mark.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

inline const std::string marks_key = "constgrad.marks";

struct RunMarks {
  std::uint64_t training = 0;  // Digests of the data, and of the weights that the run started from.
  std::uint64_t validation = 0;
  std::uint64_t start = 0;
  LossMark loss;
  std::set<std::size_t> stops;  // The values of `FitOptions::epochs` that calls have reached.
};

/// JSON has null in place of numbers that are not finite.
inline nlohmann::json json_from(double value) {
  return simd::is_finite(value) ? nlohmann::json(value) : nlohmann::json();
}
inline double real_from(const nlohmann::json& json) {
  return json.is_null() ? simd::not_a_number<double>() : json.get<double>();
}

inline std::string history_text(const History& history) {
  nlohmann::json epochs = nlohmann::json::array();
  for (const Epoch& epoch : history.epochs) {
    epochs.push_back({{"loss", epoch.loss},
                      {"learning_rate", epoch.learning_rate},
                      {"skipped_steps", epoch.skipped_steps},
                      {"seconds", epoch.seconds}});
    if (epoch.validation_loss) epochs.back()["validation_loss"] = detail::json_from(*epoch.validation_loss);
  }
  return epochs.dump();
}

inline History history_from(const CheckpointFile& file) try {
  History history;
  for (const auto& json : nlohmann::json::parse(file.header.metadata.at(safetensors::history_key))) {
    Epoch& epoch = history.epochs.emplace_back();
    epoch.loss = detail::real_from(json.at("loss"));
    if (json.contains("validation_loss")) epoch.validation_loss = detail::real_from(json["validation_loss"]);
    epoch.learning_rate = detail::real_from(json.at("learning_rate"));
    epoch.skipped_steps = json.at("skipped_steps");
    epoch.seconds = detail::real_from(json.at("seconds"));
  }
  return history;
} catch (const std::exception&) {
  file.source.fail("its training history is damaged");
}

inline std::string marks_text(const RunMarks& marks) {
  nlohmann::json json{{"training", marks.training},
                      {"validation", marks.validation},
                      {"start", marks.start},
                      {"loss", nlohmann::json::array()},
                      {"stops", marks.stops}};
  for (const double value : marks.loss) json["loss"].push_back(detail::json_from(value));
  return json.dump();
}

/// Checkpoints of version 0.1.0 have none.
inline std::optional<RunMarks> marks_from(const CheckpointFile& file) try {
  if (!file.header.metadata.contains(marks_key)) return std::nullopt;
  const nlohmann::json json = nlohmann::json::parse(file.header.metadata.at(marks_key));
  RunMarks marks{json.at("training"), json.at("validation"), json.at("start"), {}, json.at("stops")};
  for (const auto& value : json.at("loss")) marks.loss.push_back(detail::real_from(value));
  return marks;
} catch (const std::exception&) {
  file.source.fail("the marks of its run are damaged");
}

/// Whether a run with this history has another epoch to train.
inline bool goes_on(const History& history, std::size_t epochs, std::size_t patience) {
  const std::optional<std::size_t> best = history.best();
  const std::size_t done = history.epochs.size();
  return done < epochs && (patience == 0 || done - (best ? *best + 1 : 0) < patience);
}

/// The part of a run that lives outside the model and the optimizer.
template <class M>
struct RunState {
  std::string description;  // The options that decide which rows make each step.
  RunMarks marks;
  Random random;
  History history;
  M* best = nullptr;

  template <class O>
  void save(const M& model, const O& optimizer, const std::filesystem::path& path) const {
    detail::write_checkpoint(model, optimizer, random, path, description, [&](auto& contents) {
      contents.metadata[marks_key] = detail::marks_text(marks);
      contents.metadata[safetensors::history_key] = detail::history_text(history);
      if (best != nullptr) contents.add_tensors(*best, safetensors::best_label + ".");
    });
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
