// A function as a formula.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <cstddef>
#include <sstream>
#include <string>
#include <vector>

#include "constgrad/io/graph.hpp"
#include "constgrad/io/print.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// How tightly a piece of text holds together.
enum class Binding : unsigned char { comparison, sum, product, sign, atom };

struct Term {
  std::string text;
  Binding binding = Binding::atom;

  [[nodiscard]] std::string within(bool parentheses) const {
    return parentheses ? std::string(1, '(').append(text).append(")") : text;
  }
};

inline Binding binding_of(const DiagramNode& node) {
  if (node.name == "-" && node.operands.size() == 1) return Binding::sign;
  if (node.operands.size() != 2) return Binding::atom;
  if (node.name == "+" || node.name == "-") return Binding::sum;
  if (node.name == "*" || node.name == "/") return Binding::product;
  return node.name.find_first_not_of("<=!") == std::string::npos ? Binding::comparison : Binding::atom;
}

inline Term constant_term(const DiagramNode& node) {
  if (node.value.size() > 1) return {"constant" + shape_text(node.sizes)};
  std::ostringstream number;
  number << node.value[0];
  return {number.str(), node.value[0] < 0 ? Binding::sign : Binding::atom};
}

inline Term operation_term(const DiagramNode& node, const std::vector<Term>& terms) {
  const Binding binding = binding_of(node);
  const Term& first = terms[node.operands.front()];
  const Term& last = terms[node.operands.back()];
  if (binding == Binding::sign) return {std::string(1, '-').append(first.within(first.binding <= binding)), binding};
  if (binding != Binding::atom) {
    const bool enclose = first.binding < binding || first.binding == Binding::comparison;
    return {first.within(enclose) + " " + node.name + " " + last.within(last.binding <= binding), binding};
  }
  std::string text = node.name;
  const char* separator = "(";
  for (const std::size_t operand : node.operands)
    text.append(std::exchange(separator, ", ")).append(terms[operand].text);
  return {text + ")"};
}

inline std::string formula_of(const Diagram& graph) {
  std::vector<Term> terms(graph.nodes.size());
  std::string lines;
  std::size_t named = 0;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const DiagramNode& node = graph.nodes[i];
    if (node.kind == DiagramNode::Kind::input) terms[i] = {node.name};
    if (node.kind == DiagramNode::Kind::constant) terms[i] = constant_term(node);
    if (node.kind != DiagramNode::Kind::operation) continue;
    terms[i] = operation_term(node, terms);
    if (node.readers < 2) continue;
    const std::string name = std::string(1, 't').append(std::to_string(++named));
    lines.append(name).append(" = ").append(terms[i].text).append("\n");
    terms[i] = {name};
  }
  return lines + terms[graph.result].text;
}

}  // namespace detail

/// `tanh(w * x + b)`, with the given names for the arguments. A result that is reused gets a line of its own.
template <Function F, Argument... X>
std::string formula(F /*f*/, const std::vector<std::string>& names, const X&... arguments) {
  return detail::formula_of(detail::graph_of<false, F>(names, arguments...));
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
