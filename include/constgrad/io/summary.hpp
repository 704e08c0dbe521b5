// A table of a model's layers, with their output shapes and parameters.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "constgrad/autograd/trace.hpp"
#include "constgrad/io/print.hpp"
#include "constgrad/io/type_name.hpp"
#include "constgrad/nn/queries.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

struct ModuleCall {
  std::string_view type;
  std::size_t depth = 0;
  std::span<const std::size_t> output;
  std::size_t parameters = 0;
  // The module's name is that of its first tensor, less the labels that lie inside the module.
  std::size_t first_tensor = 0;
  std::size_t inner_labels = 0;
};

template <class First, class... Rest>
constexpr std::span<const std::size_t> first_sizes(List<First, Rest...> /*shapes*/) {
  return First::sizes;
}

struct CallLog : AuditedTape {
  ModuleCall* calls = nullptr;  // Null while they are counted.
  std::size_t count = 0;
  std::size_t depth = 0;

  template <class M, class... X>
  static constexpr auto call(const M& module, const X&... x) {
    using Result = decltype(module.forward(x...));
    ModuleCall entry{name_of<M>(), 0, detail::first_sizes(typename Results<Result>::Shapes{}), parameter_count<M>};
    Tape* tape = detail::first_tape(x...);
    detail::walk(module, [&](const Path& path, const auto& tensor, Role /*role*/) {
      if (entry.inner_labels != 0) return;
      tape = tensor.tape();
      entry.first_tensor = tensor.slot();
      for (const Path* step = &path; step->parent != nullptr; step = step->parent)
        entry.inner_labels += step->label.is_suffix ? 0 : 1;
    });
    if (tape == nullptr) return module.forward(x...);
    auto& log = static_cast<CallLog&>(*tape);
    entry.depth = log.depth++;
    if (log.calls != nullptr) log.calls[log.count] = entry;
    ++log.count;
    const Result result = module.forward(x...);
    --log.depth;
    return result;
  }
};

struct CallModule {
  constexpr auto operator()(const auto& model, const auto&... x) const { return model(x...); }
};

template <class M, class... X>
constexpr std::size_t log_calls(ModuleCall* calls) {
  CallLog log;
  log.calls = calls;
  trace<NumberOrFloat<M>, CallModule, M, ProbeFor<M, X, CallLog>...>(log);
  return log.count;
}

template <class M, class... X>
constexpr auto module_calls() {
  std::array<ModuleCall, log_calls<M, X...>(nullptr)> calls{};
  log_calls<M, X...>(calls.data());
  return calls;
}

/// "13,002"
inline std::string grouped(std::size_t number) {
  std::string digits = std::to_string(number);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

inline std::string label_of(const ModuleCall& call, const std::vector<std::string>& tensor_names) {
  std::string label(2 * call.depth, ' ');
  label += call.type;
  if (call.inner_labels == 0 || call.depth == 0) return label;
  std::string_view name = tensor_names[call.first_tensor];
  for (std::size_t i = 0; i < call.inner_labels; ++i) name = name.substr(0, name.rfind('.'));
  return label.append(" (").append(name).append(")");
}

inline std::string summary_table(std::span<const ModuleCall> calls, const std::vector<std::string>& tensor_names,
                                 const std::vector<std::pair<std::string, std::size_t>>& totals) {
  std::vector<std::array<std::string, 3>> rows{{"Layer", "Output shape", "Parameters"}};
  for (const ModuleCall& call : calls) {
    rows.push_back(
        {label_of(call, tensor_names), shape_text(call.output), call.parameters == 0 ? "-" : grouped(call.parameters)});
  }
  for (const auto& [name, total] : totals) rows.push_back({name, "", grouped(total)});
  std::array<std::size_t, 3> widths{};
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < 3; ++i) widths.at(i) = std::max(widths.at(i), row.at(i).size() + (i == 0 ? 0 : 2));
  }
  std::string text;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i == 1 || i == calls.size() + 1) text.append(widths[0] + widths[1] + widths[2], '-').append("\n");
    const auto& [layer, output, count] = rows[i];
    text.append(layer).append(widths[0] + 2 - layer.size(), ' ').append(output);
    text.append(widths[1] + widths[2] - 2 - output.size() - count.size(), ' ').append(count).append("\n");
  }
  return text;
}

}  // namespace detail

/// `summary<Shape<32, 784>>(net)`: each module call in order, then totals. Inputs are shapes or tensor types.
template <class... Inputs, AnyModule M>
std::string summary(const M& model) {
  if constexpr (!detail::Valid<detail::QueryTrace<M, Inputs...>>) {
    return {};
  } else {
    static constexpr auto calls = detail::module_calls<M, Inputs...>();
    std::vector<std::string> names;
    constgrad::for_each_tensor(
        model, [&](std::string_view name, const auto& /*tensor*/, Role /*role*/) { names.emplace_back(name); });
    return detail::summary_table(calls, names,
                                 {{"Parameters", parameter_count<M>},
                                  {"Trainable", trainable_parameter_count<M>},
                                  {"Parameter bytes", parameter_bytes<M>},
                                  {"Workspace bytes", inference_workspace_bytes<M, Inputs...>},
                                  {"Multiply-adds", multiply_adds<M, Inputs...>}});
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
