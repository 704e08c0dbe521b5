// All that a training run needs to go on, bit for bit. A checkpoint is also a weights file for `load`.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <type_traits>

#include "constgrad/core/random.hpp"
#include "constgrad/io/safetensors.hpp"
#include "constgrad/optim/optimizer.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

inline const std::string run_key = "constgrad.run";

struct OptimizerState {
  /// The model's contents, and the optimizer's as tensors named after what they belong to.
  template <class M, class O>
  static auto contents_of(M& model, O& optimizer) {
    using Type = std::remove_const_t<M>;
    using Rule = decltype(optimizer.rule_);
    auto contents = safetensors::contents_of(model);
    const std::string prefix = safetensors::own + "optimizer.";
    for (std::size_t i = 0; i < tensor_count<Type>; ++i) {
      for (std::size_t m = 0; m < Rule::moments && tensor_table<Type>[i].role == Role::trainable; ++m) {
        auto moment = contents.tensors[i];
        moment.name = prefix + "moment" + std::to_string(m + 1) + "." + moment.name;
        moment.data = optimizer.moments_ + (Rule::moments * flat_layout<Type>.offsets[i]) +
                      (m * FlatSize<typename O::value_type>::padded(moment.size));
        moment.is_weight = false;
        contents.tensors.push_back(moment);
      }
    }
    add_numbers(contents, optimizer.rule_, optimizer.options);
    contents.metadata[safetensors::own + "optimizer"] = Rule::name;
    return contents;
  }

  /// The options in a checkpoint of this kind of optimizer. Any that it lacks keep the optimizer's value.
  template <class O>
  static auto options_in(const safetensors::Source& source, const safetensors::Header& header, const O& optimizer) {
    auto rule = optimizer.rule_;
    auto options = optimizer.options;
    safetensors::Contents<typename O::value_type> contents;
    add_numbers(contents, rule, options);
    safetensors::read(source, {header.tensors, {}}, contents, {.partial = true}, {.own_tensors = true});
    return options;
  }

  template <class Rule>
  static void add_numbers(auto& contents, Rule& rule, auto& options) {
    Rule::for_each_number(rule, options, [&](const char* name, auto& number) {
      contents.tensors.push_back({safetensors::own + "optimizer." + name, {}, &number, 1, false, false});
    });
  }

  template <class O>
  static void set_counts(O& optimizer, std::uint64_t steps, std::uint64_t skipped_steps) {
    optimizer.steps_ = steps;
    optimizer.skipped_steps_ = skipped_steps;
  }
};

/// `extend(contents)` may add tensors and metadata.
template <class M, class O, class Extend>
void write_checkpoint(const M& model, const O& optimizer, Random random, const std::filesystem::path& path,
                      const std::string& run, Extend extend) {
  if constexpr (belongs_to<O, M>) {
    auto contents = OptimizerState::contents_of(model, optimizer);
    if (!run.empty()) contents.metadata[run_key] = run;
    contents.metadata[safetensors::own + "steps"] = std::to_string(optimizer.steps());
    contents.metadata[safetensors::own + "skipped_steps"] = std::to_string(optimizer.skipped_steps());
    contents.metadata[safetensors::own + "random"] = std::to_string(random.state);
    extend(contents);
    safetensors::write(contents, path);
  }
}

/// An open checkpoint, which can be examined before anything is taken from it.
struct CheckpointFile {
  safetensors::Source source;
  safetensors::Header header;

  explicit CheckpointFile(const std::filesystem::path& path) : source(path), header(safetensors::read_header(source)) {
    safetensors::check_version(source, header);
    if (!header.metadata.contains(safetensors::own + "optimizer"))
      source.fail("it holds weights only, not a checkpoint. Use cg::load");
  }
  CheckpointFile(const CheckpointFile&) = delete;
  CheckpointFile& operator=(const CheckpointFile&) = delete;

  [[noreturn]] void refuse(const std::string& cause) const {
    source.fail(cause + ". Remove it, or choose another path");
  }

  /// Refuses it if both sides describe their run, and the descriptions differ.
  void check_run(const std::string& run) const {
    const auto saved = header.metadata.find(run_key);
    if (run.empty() || saved == header.metadata.end() || saved->second == run) return;
    refuse("this checkpoint is " + safetensors::in_quotes(saved->second) + ", and the run is " +
           safetensors::in_quotes(run));
  }

  [[nodiscard]] std::uint64_t count(const char* name) const {
    return safetensors::count_at(source, header, safetensors::own + name);
  }

  /// Restores all three or none. `extend(contents)` may add tensors.
  template <class M, class O, class Extend>
  void read(M& model, O& optimizer, Random& random, Extend extend) const {
    if constexpr (belongs_to<O, M>) {
      auto contents = OptimizerState::contents_of(model, optimizer);
      const std::string key = safetensors::own + "optimizer";
      if (header.metadata.at(key) != contents.metadata[key]) {
        source.fail("it is a checkpoint of " + safetensors::in_quotes(header.metadata.at(key)) + ", not of " +
                    contents.metadata[key]);
      }
      const std::uint64_t counts[]{count("steps"), count("skipped_steps"), count("random")};
      extend(contents);
      safetensors::read(source, header, contents, {}, {.own_tensors = true});
      OptimizerState::set_counts(optimizer, counts[0], counts[1]);
      random.state = counts[2];
    }
  }
};

}  // namespace detail

/// Saves the weights, the optimizer's state, options and step count, and the generator, in one step. `run` is any text
/// that tells this run from others, such as its data and seed.
template <Model M, AnyOptimizer O>
void save_checkpoint(const M& model, const O& optimizer, Random random, const std::filesystem::path& path,
                     const std::string& run = {}) {
  detail::write_checkpoint(model, optimizer, random, path, run, [](const auto& /*contents*/) {});
}

/// Restores all three, or throws `FileError` and changes none. Given a `run`, it refuses a file saved with another.
template <Model M, AnyOptimizer O>
void load_checkpoint(M& model, O& optimizer, Random& random, const std::filesystem::path& path,
                     const std::string& run = {}) {
  detail::CheckpointFile file(path);
  file.check_run(run);
  std::erase_if(file.header.tensors,
                [](const auto& named) { return named.first.starts_with(safetensors::best_label); });
  file.read(model, optimizer, random, [](auto& /*contents*/) {});
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
