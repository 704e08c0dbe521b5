// A whole training run over the caller's arrays.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "constgrad/io/atomic_file.hpp"
#include "constgrad/train/batches.hpp"
#include "constgrad/train/dataset.hpp"
#include "constgrad/train/history.hpp"
#include "constgrad/train/progress.hpp"
#include "constgrad/train/resume/digest.hpp"
#include "constgrad/train/resume/loss_mark.hpp"
#include "constgrad/train/resume/run_state.hpp"
#include "constgrad/train/resume/saved_run.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

struct FitOptions {
  std::size_t epochs = 10;
  std::uint64_t seed = 0;  // Of the shuffling and the dropout.
  bool shuffle = true;
  bool drop_last = false;  // Leave out the rows that do not fill a batch, also in validation.
  std::function<double(std::uint64_t)> schedule = {};  // A factor for the learning rate, from the steps taken.
  std::size_t patience =
      0;  // If positive, stop after this many epochs without a better validation loss, and end with the best weights.
  std::size_t max_skipped_steps = 10;     // This many non-finite steps in a row stop the run.
  std::filesystem::path checkpoint = {};  // Written after each epoch. If it exists, the same run goes on from it.
  std::filesystem::path history = {};     // A CSV file, written after each epoch.
  std::FILE* progress = stderr;           // Null for silence.
};

namespace detail {

/// Every rank holds all the data, and runs all of this. Only the first touches files or prints.
template <std::size_t Batch, class Team, class Loss, class M, class O, class... R>
class Fitter {
  using Data = Dataset<R...>;
  using Steps = Batches<Batch, Team, Loss, M, R...>;

 public:
  Fitter(Team& team, M& model, O& optimizer, const Data& training, const Data* validation, const FitOptions& options)
      : team_(team),
        model_(model),
        optimizer_(optimizer),
        training_(training),
        validation_(validation),
        options_(options) {
    if (training.size() == 0 || (validation != nullptr && validation->size() == 0))
      throw std::invalid_argument("constgrad: a dataset has no rows");
    if (used(training.size()) == 0 || (validation != nullptr && used(validation->size()) == 0))
      throw std::invalid_argument("constgrad: with drop_last, a dataset needs a whole batch of rows");
    if (!Steps::takes_any_rows &&
        (used(training.size()) % Batch != 0 || (validation != nullptr && used(validation->size()) % Batch != 0))) {
      throw std::invalid_argument(
          "constgrad: the loss may mix its rows otherwise than by sums and maxima, or use their number otherwise than "
          "as a * rows + b, so every batch must have all " +
          std::to_string(Batch) + ". Set drop_last; or, if it uses your own operation, give that an axes rule");
    }
    if (options.patience > 0 && validation == nullptr)
      throw std::invalid_argument("constgrad: early stopping needs a validation dataset");
    if (team.rank() > 0) {
      options_.checkpoint = options_.history = "";
      options_.progress = nullptr;
    }
    if (options.patience > 0) best_ = std::make_unique<M>(model);
    state_.best = best_.get();
    state_.description = std::to_string(training.size()) + " rows, batch " + std::to_string(Batch) + ", seed " +
                         std::to_string(options.seed) + (options.shuffle ? "" : ", in order") +
                         (options.drop_last ? ", whole batches" : "") + (best_ ? ", early stopping" : "");
    state_.random = generator_after(optimizer.steps() + optimizer.skipped_steps());
  }

  History run() {
    std::vector<Epoch>& epochs = state_.history.epochs;
    check_ranks_agree();
    const std::vector<std::string> notes = resume();
    follow_first_rank();
    const std::size_t rows = used(training_.size());
    Progress progress(options_.epochs * rows, "rows", options_.progress, epochs.size() * rows);
    if (!epochs.empty())
      progress.print("resuming " + options_.checkpoint.string() + " after epoch " + std::to_string(epochs.size()));
    for (const std::string& note : notes) progress.print(note);
    while (detail::goes_on(state_.history, options_.epochs, options_.patience)) {
      const double start = progress.seconds();
      Epoch& epoch = epochs.emplace_back(train_epoch(progress));
      if (validation_ != nullptr)
        epoch.validation_loss = batches_->loss(team_, model_, *validation_, ordered(validation_->size(), false));
      epoch.seconds = progress.seconds() - start;
      if (best_ && state_.history.best() == epochs.size() - 1) *best_ = model_;
      save();
      if (options_.progress != nullptr) progress.print(line_for(epoch));
    }
    if (const auto best = state_.history.best(); best_ && best) {
      model_ = *best_;
      progress.print("keeping the weights of epoch " + std::to_string(*best + 1));
    }
    return state_.history;
  }

 private:
  /// The generator as one call leaves it after this many steps. So calls that share an optimizer go on with new orders
  /// and new dropout, and equal one long call.
  [[nodiscard]] Random generator_after(std::uint64_t steps) const {
    const std::uint64_t steps_an_epoch = kernels::divide_up(used(training_.size()), Batch);
    const std::uint64_t shuffles = options_.shuffle ? (steps + steps_an_epoch - 1) / steps_an_epoch : 0;
    // Each draw adds the same number to the state.
    Random once;
    once.next();
    return {options_.seed + (once.state * (steps + (shuffles * (training_.size() - 1))))};
  }

  void check_ranks_agree() {
    has_checkpoint_ = !options_.checkpoint.empty();
    detail::broadcast_each(team_, has_checkpoint_);
    if (!has_checkpoint_ && team_.rank_count() == 1) return;
    state_.marks.training = detail::data_digest(&training_);
    state_.marks.validation = detail::data_digest(validation_);
    const std::array<std::uint64_t, 8> own{
        state_.marks.training,      state_.marks.validation, options_.epochs,    options_.patience,
        options_.max_skipped_steps, options_.shuffle,        options_.drop_last, static_cast<bool>(options_.schedule)};
    auto first = own;
    detail::broadcast_each(team_, first);
    detail::together(team_, [&] {
      if (first != own) throw std::invalid_argument("constgrad: fit needs the same data and options on every rank");
    });
  }

  /// Brings the first rank to its checkpoint, if there is one. Every refusal comes before the first change. Returns
  /// what the user should know.
  std::vector<std::string> resume() {
    std::unique_ptr<SavedRun<M>> saved;
    detail::together(team_, [&] {
      if (options_.checkpoint.empty()) return;
      const std::filesystem::path file = detail::written_file(options_.checkpoint);
      if (!options_.history.empty() && detail::written_file(options_.history) == file)
        throw std::invalid_argument("constgrad: the checkpoint and the history need different paths");
      state_.marks.start = detail::weights_digest(model_);
      if (std::filesystem::exists(file))
        saved = std::make_unique<SavedRun<M>>(options_.checkpoint, state_, options_.epochs, options_.patience);
    });
    check_loss(saved.get());
    std::vector<std::string> notes;
    detail::together(team_, [&] {
      // A path that cannot be written is better found now than after an epoch. A finished run's may be read-only.
      if (!options_.checkpoint.empty() && (!saved || saved->goes_on())) AtomicFile{options_.checkpoint};
      if (!options_.history.empty()) AtomicFile{options_.history};
      if (!saved) return;
      notes = saved->restore(model_, optimizer_, state_, options_.schedule);
      if (!options_.history.empty()) constgrad::write_atomically(options_.history, state_.history.csv());
    });
    return notes;
  }

  [[nodiscard]] auto loss_probe() {
    const auto measure = [this](const M& model, Chosen rows) { return batches_->loss(team_, model, training_, rows); };
    return LossProbe<M, decltype(measure)>(used(training_.size()), Batch, measure);
  }

  /// Only the first rank has the saved run, but all of them compute the loss.
  void check_loss(const SavedRun<M>* saved) {
    LossMark mark = saved == nullptr ? LossMark{} : saved->loss_mark();
    share(mark);
    if (mark.empty()) return;
    const auto weights = std::make_unique<M>(model_);
    detail::together(team_, [&] {
      if (saved != nullptr) saved->read_weights(*weights);
    });
    detail::broadcast_each(team_, *weights);
    const bool same = loss_probe().confirms(*weights, mark);
    detail::together(team_, [&] {
      if (saved != nullptr && !same) saved->refuse_loss();
    });
  }

  void follow_first_rank() {
    detail::broadcast_each(team_, state_.random, state_.history.resumed_epochs, model_, optimizer_);
    share(state_.history.epochs);
    team_.broadcast(std::span(best_.get(), best_ ? 1 : 0));
  }

  template <class X>
  void share(std::vector<X>& items) {
    std::size_t count = items.size();
    detail::broadcast_each(team_, count);
    items.resize(count);
    team_.broadcast(std::span(items));
  }

  void save() {
    if (has_checkpoint_) state_.marks.loss = loss_probe().mark(model_);
    if (state_.history.epochs.size() == options_.epochs) state_.marks.stops.insert(options_.epochs);
    detail::together(team_, [&] {
      if (!options_.checkpoint.empty()) state_.save(model_, optimizer_, options_.checkpoint);
      if (!options_.history.empty()) constgrad::write_atomically(options_.history, state_.history.csv());
    });
  }

  [[nodiscard]] std::size_t used(std::size_t rows) const { return options_.drop_last ? rows / Batch * Batch : rows; }

  Chosen ordered(std::size_t rows, bool shuffle) {
    order_.resize(rows);
    std::iota(order_.begin(), order_.end(), std::size_t{0});
    if (shuffle) state_.random.shuffle(order_);
    return Chosen(order_).first(used(rows));
  }

  Epoch train_epoch(Progress& progress) {
    // The optimizer keeps its base rate outside an epoch, also when one ends by an exception.
    struct BaseRate {
      typename O::value_type& rate;
      const typename O::value_type base = rate;
      ~BaseRate() { rate = base; }
    } const rate{optimizer_.options.learning_rate};
    Epoch epoch;
    std::size_t counted = 0;
    std::size_t in_a_row = 0;
    const Chosen order = ordered(training_.size(), options_.shuffle);
    for (std::size_t first = 0; first < order.size(); first += Batch) {
      const Chosen rows = order.subspan(first, std::min(Batch, order.size() - first));
      if (options_.schedule)
        rate.rate = rate.base * static_cast<typename O::value_type>(options_.schedule(optimizer_.steps()));
      const double loss =
          batches_->step(team_, model_, optimizer_, training_, rows, constgrad::dropout_key(state_.random));
      if (simd::is_finite(loss)) {
        epoch.loss += loss * static_cast<double>(rows.size());
        counted += rows.size();
        in_a_row = 0;
      } else if (++epoch.skipped_steps, ++in_a_row >= options_.max_skipped_steps) {
        give_up(in_a_row);
      }
      progress.advance(rows.size(), loss);
    }
    if (counted == 0) give_up(in_a_row);
    epoch.loss /= static_cast<double>(counted);
    epoch.learning_rate = static_cast<double>(rate.rate);
    return epoch;
  }

  [[noreturn]] void give_up(std::size_t steps) const {
    throw std::runtime_error("constgrad: training stopped in epoch " +
                             std::to_string(state_.history.epochs.size() + 1) + ": " + std::to_string(steps) +
                             " steps in a row had a loss or gradient that is not finite. Check the data for NaN, or "
                             "lower the learning rate");
  }

  [[nodiscard]] std::string line_for(const Epoch& epoch) const {
    std::string line;
    const auto add = [&](const char* label, const char* unit, int digits, double number) {
      std::array<char, 400> text{};
      std::snprintf(text.data(), text.size(), "  %s%.*f%s", label, digits, number, unit);
      line += text.data();
    };
    add("loss ", "", 4, epoch.loss);
    if (epoch.validation_loss) add("validation ", "", 4, *epoch.validation_loss);
    add("", " s", 2, epoch.seconds);
    if (epoch.skipped_steps > 0) add("", " steps skipped", 0, static_cast<double>(epoch.skipped_steps));
    return "epoch " + std::to_string(state_.history.epochs.size()) + "/" + std::to_string(options_.epochs) + line;
  }

  Team& team_;
  M& model_;
  O& optimizer_;
  const Data& training_;
  const Data* validation_;
  FitOptions options_;
  bool has_checkpoint_ = false;  // Whether the first rank has one.
  std::unique_ptr<Steps> batches_ = std::make_unique<Steps>();
  std::unique_ptr<M> best_;
  RunState<M> state_;
  std::vector<std::size_t> order_;
};

template <std::size_t Batch, class Team, class Loss, class M, class O, class... R>
auto checked_fit() {
  if constexpr (!Stateless<Loss>) {
    return constgrad::reject<mistake::Captures<Loss>>();
  } else {
    using Compiled = BatchLoss<Batch, Loss, M, R...>;
    using Checked = decltype(detail::checked_step<typename Compiled::Trace, M, O>());
    return detail::checked_team<Team, Checked, typename Compiled::Family, Batch, true>();
  }
}

template <std::size_t Batch, class Team, class Loss, class M, class O, class... R>
History run_fit([[maybe_unused]] Team& team, [[maybe_unused]] M& model, [[maybe_unused]] O& optimizer,
                [[maybe_unused]] const Dataset<R...>& training,
                [[maybe_unused]] const std::type_identity_t<Dataset<R...>>* validation,
                [[maybe_unused]] const FitOptions& options) {
  if constexpr (Valid<decltype(detail::checked_fit<Batch, Team, Loss, M, O, R...>())>) {
    return Fitter<Batch, Team, Loss, M, O, R...>(team, model, optimizer, training, validation, options).run();
  }
  return {};
}

}  // namespace detail

/// Trains on batches of `Batch` rows. The loss takes the model, a batch of each array and, if it likes, a dropout key.
/// It is also compiled for one row. A team splits each batch among its threads and ranks.
template <std::size_t Batch, AnyTeam Team, Function Loss, Model M, AnyOptimizer O, AnyRows... R>
  requires(Batch > 0)
History fit(Team& team, Loss /*loss*/, M& model, O& optimizer, const Dataset<R...>& training,
            const Dataset<R...>& validation, const FitOptions& options = {}) {
  return detail::run_fit<Batch, Team, Loss>(team, model, optimizer, training, &validation, options);
}

/// The same without validation, without a team, or without both.
template <std::size_t Batch, AnyTeam Team, Function Loss, Model M, AnyOptimizer O, AnyRows... R>
  requires(Batch > 0)
History fit(Team& team, Loss /*loss*/, M& model, O& optimizer, const Dataset<R...>& training,
            const FitOptions& options = {}) {
  return detail::run_fit<Batch, Team, Loss>(team, model, optimizer, training, nullptr, options);
}

template <std::size_t Batch, Function Loss, Model M, AnyOptimizer O, AnyRows... R>
  requires(Batch > 0)
History fit(Loss /*loss*/, M& model, O& optimizer, const Dataset<R...>& training, const Dataset<R...>& validation,
            const FitOptions& options = {}) {
  Alone team;
  return detail::run_fit<Batch, Alone, Loss>(team, model, optimizer, training, &validation, options);
}

template <std::size_t Batch, Function Loss, Model M, AnyOptimizer O, AnyRows... R>
  requires(Batch > 0)
History fit(Loss /*loss*/, M& model, O& optimizer, const Dataset<R...>& training, const FitOptions& options = {}) {
  Alone team;
  return detail::run_fit<Batch, Alone, Loss>(team, model, optimizer, training, nullptr, options);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
