// The losses of a training run.
#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

struct Epoch {
  double loss = 0;  // The mean over the rows, as training went.
  std::optional<double> validation_loss;
  double learning_rate = 0;  // Of the last step.
  std::uint64_t skipped_steps = 0;
  double seconds = 0;
};

struct History {
  std::vector<Epoch> epochs;
  std::size_t resumed_epochs = 0;  // How many of them came from a checkpoint, and were not trained by this call.

  /// The position of the first epoch with the lowest validation loss, if any has a finite one.
  [[nodiscard]] std::optional<std::size_t> best() const {
    std::optional<std::size_t> found;
    double lowest = 0;
    for (std::size_t i = 0; i < epochs.size(); ++i) {
      const std::optional<double> loss = epochs[i].validation_loss;
      if (!loss || !simd::is_finite(*loss) || (found && *loss >= lowest)) continue;
      found = i;
      lowest = *loss;
    }
    return found;
  }

  /// Numbers are exact, and have a decimal point in every locale.
  [[nodiscard]] std::string csv() const {
    std::string text = "epoch,loss,validation_loss,learning_rate,skipped_steps,seconds\n";
    const auto add = [&](auto number, char end) {
      std::array<char, 32> digits{};
      text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr).push_back(end);
    };
    for (std::size_t i = 0; i < epochs.size(); ++i) {
      const Epoch& epoch = epochs[i];
      add(i + 1, ',');
      add(epoch.loss, ',');
      epoch.validation_loss ? add(*epoch.validation_loss, ',') : text.push_back(',');
      add(epoch.learning_rate, ',');
      add(epoch.skipped_steps, ',');
      add(epoch.seconds, '\n');
    }
    return text;
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
