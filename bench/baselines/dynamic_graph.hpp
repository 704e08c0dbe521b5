// A dynamic autograd over scalars: every operation allocates a node, and backward sorts the graph topologically.
// It is the slow baseline of the benchmarks, and the oracle of the property tests.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

namespace dynamic {

template <class T>
class Value {
 public:
  Value(T number = 0) : node_(std::make_shared<Node>()) { node_->number = number; }

  [[nodiscard]] T& number() const { return node_->number; }
  [[nodiscard]] T& gradient() const { return node_->gradient; }

  /// Adds this value's derivative to the gradient of everything that it depends on.
  void backward() const {
    const std::vector<Node*> order = sorted();
    node_->gradient = 1;
    for (auto node = order.rbegin(); node != order.rend(); ++node) {
      (*node)->seen = false;
      for (const Edge& edge : (*node)->edges) {
        if (edge.operand) edge.operand->gradient += edge.slope * (*node)->gradient;
      }
    }
  }

  friend Value operator+(const Value& a, const Value& b) {
    return {a.number() + b.number(), {a.node_, 1}, {b.node_, 1}};
  }
  friend Value operator-(const Value& a, const Value& b) {
    return {a.number() - b.number(), {a.node_, 1}, {b.node_, -1}};
  }
  friend Value operator*(const Value& a, const Value& b) {
    return {a.number() * b.number(), {a.node_, b.number()}, {b.node_, a.number()}};
  }
  friend Value operator/(const Value& a, const Value& b) {
    const T y = a.number() / b.number();
    return {y, {a.node_, 1 / b.number()}, {b.node_, -y / b.number()}};
  }
  friend Value exp(const Value& x) {
    const T y = std::exp(x.number());
    return {y, {x.node_, y}};
  }
  friend Value tanh(const Value& x) {
    const T y = std::tanh(x.number());
    return {y, {x.node_, 1 - (y * y)}};
  }
  friend Value log(const Value& x) { return {std::log(x.number()), {x.node_, 1 / x.number()}}; }
  friend Value sin(const Value& x) { return {std::sin(x.number()), {x.node_, std::cos(x.number())}}; }
  friend Value relu(const Value& x) { return {std::max(x.number(), T{0}), {x.node_, x.number() > 0 ? T{1} : T{0}}}; }

 private:
  struct Node;
  struct Edge {
    std::shared_ptr<Node> operand;
    T slope = 0;
  };
  struct Node {
    T number = 0;
    T gradient = 0;
    std::array<Edge, 2> edges;
    bool seen = false;
  };

  Value(T number, Edge first, Edge second = {}) : Value(number) {
    node_->edges = {std::move(first), std::move(second)};
  }

  /// Operands before their users, by a depth-first search with its own stack.
  [[nodiscard]] std::vector<Node*> sorted() const {
    std::vector<Node*> order;
    std::vector<std::pair<Node*, std::size_t>> stack{{node_.get(), 0}};
    while (!stack.empty()) {
      auto& [node, next] = stack.back();
      if (next == node->edges.size()) {
        order.push_back(node);
        stack.pop_back();
      } else if (Node* operand = node->edges[next++].operand.get(); operand != nullptr && !operand->seen) {
        operand->seen = true;
        stack.emplace_back(operand, 0);
      }
    }
    return order;
  }

  std::shared_ptr<Node> node_;
};

}  // namespace dynamic
