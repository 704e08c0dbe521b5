// All that a training run needs to go on, bit for bit. A checkpoint is also a weights file for `load`.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <type_traits>

#include "constgrad/core/random.hpp"
#include "constgrad/io/safetensors.hpp"
#include "constgrad/optim/optimizer.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {
namespace detail {

/// Where `fit` keeps the best weights so far.
inline const std::string best_label = "constgrad.best";

struct OptimizerState {
  /// The model's contents, and the optimizer's as tensors named after what they belong to.
  template <class M, class O>
  static auto contents_of(M& model, O& optimizer) {
    using Plain = std::remove_const_t<M>;
    using Rule = decltype(optimizer.rule_);
    auto contents = safetensors::contents_of(model);
    const std::string prefix = safetensors::own + "optimizer.";
    for (std::size_t i = 0; i < tensor_count<Plain>; ++i) {
      for (std::size_t m = 0; m < Rule::moments && tensor_table<Plain>[i].role == Role::trainable; ++m) {
        auto moment = contents.tensors[i];
        moment.name = prefix + "moment" + std::to_string(m + 1) + "." + moment.name;
        moment.data = optimizer.moments_ + (Rule::moments * flat_layout<Plain>.offsets[i]) +
                      (m * FlatSize<typename O::value_type>::padded(moment.size));
        moment.is_weight = false;
        contents.tensors.push_back(moment);
      }
    }
    Rule::for_each_number(optimizer.rule_, optimizer.options, [&](const char* name, auto& number) {
      contents.tensors.push_back({prefix + name, {}, &number, 1, false, false});
    });
    contents.metadata[safetensors::own + "optimizer"] = Rule::name;
    return contents;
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
                      Extend extend) {
  if constexpr (belongs_to<O, M>) {
    auto contents = OptimizerState::contents_of(model, optimizer);
    contents.metadata[safetensors::own + "steps"] = std::to_string(optimizer.steps());
    contents.metadata[safetensors::own + "skipped_steps"] = std::to_string(optimizer.skipped_steps());
    contents.metadata[safetensors::own + "random"] = std::to_string(random.state);
    extend(contents);
    safetensors::write(contents, path);
  }
}

/// `extend(contents, source, header)` may add tensors, and refuse the file before anything changes.
template <class M, class O, class Extend>
void read_checkpoint(M& model, O& optimizer, Random& random, const std::filesystem::path& path,
                     const LoadOptions& options, Extend extend) {
  if constexpr (belongs_to<O, M>) {
    safetensors::Source source(path);
    const safetensors::Header header = safetensors::read_header(source);
    safetensors::check_version(source, header);
    auto contents = OptimizerState::contents_of(model, optimizer);
    const std::string key = safetensors::own + "optimizer";
    if (!header.metadata.contains(key)) source.fail("it holds weights only, not a checkpoint. Use cg::load");
    if (header.metadata.at(key) != contents.metadata[key]) {
      source.fail("it is a checkpoint of " + safetensors::in_quotes(header.metadata.at(key)) + ", not of " +
                  contents.metadata[key]);
    }
    const auto count = [&](const char* name) { return safetensors::count_at(source, header, safetensors::own + name); };
    const std::uint64_t counts[]{count("steps"), count("skipped_steps"), count("random")};
    extend(contents, source, header);
    safetensors::read(source, header, contents, options, {.own_tensors = true});
    OptimizerState::set_counts(optimizer, counts[0], counts[1]);
    random.state = counts[2];
  }
}

}  // namespace detail

/// Saves the weights, the optimizer's state, options and step count, and the generator, in one step.
template <Model M, AnyOptimizer O>
void save_checkpoint(const M& model, const O& optimizer, Random random, const std::filesystem::path& path) {
  detail::write_checkpoint(model, optimizer, random, path, [](const auto& /*contents*/) {});
}

/// Restores all three, or throws `FileError` and changes none.
template <Model M, AnyOptimizer O>
void load_checkpoint(M& model, O& optimizer, Random& random, const std::filesystem::path& path) {
  detail::read_checkpoint(model, optimizer, random, path, {.ignore = {detail::best_label}},
                          [](auto& /*contents*/, const auto&... /*file*/) {});
}

}  // namespace constgrad::inline CONSTGRAD_TARGET
