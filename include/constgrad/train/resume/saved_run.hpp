// Decides whether a checkpoint is of the run that `fit` is asked for, and goes on from it.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "constgrad/io/checkpoint.hpp"
#include "constgrad/train/resume/digest.hpp"
#include "constgrad/train/resume/run_state.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Nothing changes before `restore`, which changes all or nothing.
template <class M>
class SavedRun {
 public:
  /// Refuses a checkpoint of other options or other data. The loss is for the caller to check, with its team.
  SavedRun(const std::filesystem::path& path, const RunState<M>& run, std::size_t asked_epochs, std::size_t patience)
      : file_(path), asked_epochs_(asked_epochs) {
    if (!file_.header.metadata.contains(run_key)) file_.refuse("this checkpoint is not from fit");
    file_.check_run(run.description);
    history_ = detail::history_from(file_);
    goes_on_ = detail::goes_on(history_, asked_epochs, patience);
    marks_ = detail::marks_from(file_);
    if (!marks_) return;
    if (marks_->training != run.marks.training) file_.refuse("this checkpoint is of other training data");
    if (marks_->validation != run.marks.validation) file_.refuse("this checkpoint is of other validation data");
    // A program that calls fit with ever more epochs asks for the same numbers again when it is started again.
    if (asked_epochs > 0 && asked_epochs < epochs() && !marks_->stops.contains(asked_epochs)) {
      file_.refuse("this checkpoint is of " + std::to_string(epochs()) + " epochs, and the run is of " +
                   std::to_string(asked_epochs));
    }
  }

  [[nodiscard]] bool goes_on() const { return goes_on_; }
  [[nodiscard]] LossMark loss_mark() const { return marks_ ? marks_->loss : LossMark{}; }
  [[noreturn]] void refuse_loss() const {
    file_.refuse("this checkpoint is of another loss, or of a model that computes something else");
  }

  /// The weights after the last step, at which the loss was marked.
  void read_weights(M& model) const {
    safetensors::read(file_.source, file_.header, safetensors::contents_of(model), {});
  }

  /// The optimizer keeps the options that the caller gave it. Returns what the user should know.
  template <class O>
  std::vector<std::string> restore(M& model, O& optimizer, RunState<M>& run,
                                   const std::function<double(std::uint64_t)>& schedule) const {
    const std::uint64_t given_digest = detail::weights_digest(model);
    const typename O::Options options = optimizer.options;
    const typename O::Options saved = OptimizerState::options_in(file_.source, file_.header, optimizer);
    const bool other_options = safetensors::bytes_of(&options, 1) != safetensors::bytes_of(&saved, 1);
    // A program's later calls may be catching up with a checkpoint, with options that were meant for earlier epochs.
    if (marks_ && !goes_on_ && asked_epochs_ >= epochs() && optimizer.steps() == 0 &&
        (other_options || !ended_on(static_cast<double>(options.learning_rate), schedule))) {
      file_.refuse(
          "this checkpoint is of another learning rate, schedule or other optimizer options, and has no epoch left to "
          "train with these");
    }
    // If the optimizer is just where a call left it, and there are epochs to go, the model is that call's too.
    const bool follows_call = optimizer.steps() == file_.count("steps") &&
                              optimizer.skipped_steps() == file_.count("skipped_steps") && goes_on_ &&
                              (!marks_ || marks_->stops.contains(epochs()));
    const auto given = follows_call ? std::make_unique<M>(model) : nullptr;

    file_.read(model, optimizer, run.random, [&](auto& contents) {
      if (run.best != nullptr) contents.add_tensors(*run.best, safetensors::best_label + ".");
    });
    std::vector<std::string> notes;
    if (other_options && goes_on_)
      notes.emplace_back("going on with the optimizer's options, which differ from the checkpoint's");
    optimizer.options = options;
    run.history = history_;
    run.history.resumed_epochs = epochs();
    if (marks_) run.marks = *marks_;
    // Without marks, any epoch may have been the end of a call.
    for (std::size_t epoch = 1; !marks_ && epoch <= epochs(); ++epoch) run.marks.stops.insert(epoch);

    const bool is_saved = given_digest == detail::weights_digest(model) ||
                          (run.best != nullptr && given_digest == detail::weights_digest(*run.best));
    if (!is_saved && given) {
      model = *given;
      notes.emplace_back("going on with the model's weights, which have changed since the checkpoint");
    } else if (!is_saved && given_digest != run.marks.start) {
      notes.emplace_back("the checkpoint replaces the model's weights, which are not those that its run started from");
    }
    return notes;
  }

 private:
  [[nodiscard]] std::size_t epochs() const { return history_.epochs.size(); }

  /// Whether the last step had the rate that this schedule gives it. If that step was skipped, it is not counted.
  [[nodiscard]] bool ended_on(double base_rate, const std::function<double(std::uint64_t)>& schedule) const {
    if (epochs() == 0) return true;
    const double used = history_.epochs.back().learning_rate;
    const auto had_rate_of = [&](std::uint64_t step) {
      return std::abs((base_rate * (schedule ? schedule(step) : 1)) - used) <= 1e-5 * std::abs(base_rate);
    };
    const std::uint64_t steps = file_.count("steps");
    return had_rate_of(steps - 1) || (history_.epochs.back().skipped_steps > 0 && had_rate_of(steps));
  }

  CheckpointFile file_;
  std::size_t asked_epochs_;
  bool goes_on_ = false;
  History history_;
  std::optional<RunMarks> marks_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
