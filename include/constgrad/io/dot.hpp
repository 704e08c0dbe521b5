// A function's forward graph in Graphviz's DOT language.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <cmath>
#include <cstddef>
#include <iomanip>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "constgrad/io/graph.hpp"
#include "constgrad/io/print.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

struct DotOptions {
  std::vector<std::string> names;  // Of the arguments.
  bool numbers = false;            // Show values and, if the result is a scalar, gradients.
};

namespace detail {

/// Text for an HTML-like label, where nothing but these characters has a meaning.
inline std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    if (letter == '\\') {
      escaped += "\\\\";
    } else if (std::string_view("&<>\"[]").find(letter) != std::string_view::npos) {
      escaped.append("&#").append(std::to_string(letter)).append(";");
    } else {
      escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return escaped;
}

/// Up to four numbers in full, and more by their norm.
inline std::string numbers_text(std::string_view label, const std::vector<double>& numbers) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(4) << label;
  if (numbers.size() <= 4) {
    for (const double number : numbers) text << ' ' << number + 0.0;
  } else {
    double squares = 0;
    for (const double number : numbers) squares += number * number;
    text << " norm " << std::sqrt(squares);
  }
  return text.str();
}

/// A box for a tensor: its name, shape, value and gradient, as far as it has them.
inline std::string dot_box(const DiagramNode& node, bool numbers) {
  std::vector<std::string> cells;
  std::string title = node.kind == DiagramNode::Kind::input ? node.name : "";
  if (!node.sizes.empty()) title.append(title.empty() ? "" : " ").append(shape_text(node.sizes));
  if (!title.empty()) cells.push_back(title);
  if (numbers || node.kind == DiagramNode::Kind::constant)
    cells.push_back(numbers_text(numbers ? "value" : "", node.value));
  if (!node.gradient.empty()) cells.push_back(numbers_text("grad", node.gradient));
  if (cells.empty()) return {};
  std::string label = R"(<table border="0" cellborder="1" cellspacing="0" cellpadding="4")";
  label += node.kind == DiagramNode::Kind::input ? R"( bgcolor="#e8f0fe">)" : ">";
  for (const std::string& cell : cells) label.append("<tr><td>").append(dot_escaped(cell)).append("</td></tr>");
  return label + "</table>";
}

inline std::string dot_of(const Diagram& graph, bool numbers) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out << "digraph {\n  rankdir=LR; ranksep=0.25;\n  node [fontname=Helvetica, fontsize=11, shape=plain];\n";
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const DiagramNode& node = graph.nodes[i];
    if (node.readers == 0 && i != graph.result) continue;
    // Readers attach to n<i>: the box, or the operation if there is nothing to put in a box.
    const std::string box = dot_box(node, numbers);
    if (!box.empty()) out << "  n" << i << " [label=<" << box << ">];\n";
    if (node.kind != DiagramNode::Kind::operation) continue;
    const char operation = box.empty() ? 'n' : 'o';
    out << "  " << operation << i << " [shape=ellipse, width=0.4, height=0.4, label=<" << dot_escaped(node.name)
        << ">];\n";
    for (const std::size_t operand : node.operands) out << "  n" << operand << " -> " << operation << i << ";\n";
    if (!box.empty()) out << "  o" << i << " -> n" << i << ";\n";
  }
  out << "}\n";
  return out.str();
}

}  // namespace detail

/// One node for each operation, also for those that run fused. Pass `cg::forward` and a model to draw the model.
template <Function F, Argument... X>
std::string to_dot(F /*f*/, const DotOptions& options, const X&... arguments) {
  return detail::dot_of(options.numbers ? detail::graph_of<true, F>(options.names, arguments...)
                                        : detail::graph_of<false, F>(options.names, arguments...),
                        options.numbers);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
