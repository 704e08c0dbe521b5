// A traced function as run-time data, one node for each operation. Formulas and pictures are made from it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/autograd/trace.hpp"
#include "constgrad/run/program.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

struct DiagramNode {
  enum class Kind : unsigned char { unused, input, constant, operation };
  Kind kind = Kind::unused;
  std::string name;  // Of the input or the operation.
  std::vector<std::size_t> sizes;
  std::vector<std::size_t> operands;
  std::size_t readers = 0;
  std::vector<double> value;
  std::vector<double> gradient;
};

/// Operands come before their readers.
struct Diagram {
  std::vector<DiagramNode> nodes;
  std::size_t result = 0;
};

template <class F>
struct Unfused {
  template <class... X>
  constexpr auto operator()(const X&... x) const -> decltype(F{}(x...)) {
    (stop_fusing(x), ...);
    return F{}(x...);
  }

  template <class X>
  static constexpr void stop_fusing(const X& x) {
    const auto stop = [](const auto& tensor) { tensor.tape()->builds_trees = false; };
    if constexpr (Model<X>) {
      detail::scan_tensors(x, stop);
    } else {
      stop(x);
    }
  }
};

template <class S>
std::vector<std::size_t> sizes_of() {
  return {S::sizes.begin(), S::sizes.end()};
}

/// An operation's name, with its template arguments if it gives them as `details`.
template <class Op>
std::string operation_name() {
  std::string name(Op::name);
  if constexpr (requires { Op::details; }) {
    const char* separator = "<";
    for (const auto detail : Op::details) name.append(std::exchange(separator, ", ")).append(std::to_string(detail));
    name += '>';
  }
  return name;
}

template <class Op, class... Leaves>
void add_operation(Diagram& graph, const Step& step, const std::size_t* operands, Node<Op, Leaves...> /*tree*/) {
  DiagramNode& node = graph.nodes[step.result];
  node.kind = DiagramNode::Kind::operation;
  node.name = operation_name<Op>();
  node.sizes = sizes_of<typename Node<Op, Leaves...>::Shape>();
  for (const std::vector<std::size_t>& sizes : {sizes_of<typename Leaves::Shape>()...}) {
    DiagramNode& operand = graph.nodes[node.operands.emplace_back(*operands++)];
    ++operand.readers;
    if (operand.kind == DiagramNode::Kind::constant) operand.sizes = sizes;
  }
}

template <class Trace, std::size_t... I>
void add_operations([[maybe_unused]] Diagram& graph, std::index_sequence<I...> /*positions*/) {
  constexpr const auto& tape = Trace::graph;

  [[maybe_unused]] const bool done[]{
      (detail::add_operation(graph, tape.steps[I], tape.operands + tape.steps[I].first_operand,
                             TreeOf<tape.steps[I].kernel>{}),
       true)...};
}

template <class X>
void add_inputs(DiagramNode*& next, const std::string& given, std::size_t position, const X& x) {
  const auto add = [&](std::string name, std::vector<std::size_t> sizes) -> DiagramNode& {
    next->kind = DiagramNode::Kind::input;
    next->name = name.empty() ? std::string(1, 'x').append(std::to_string(position)) : std::move(name);
    next->sizes = std::move(sizes);
    return *next++;
  };
  if constexpr (Model<X>) {
    constgrad::for_each_tensor(x, [&]<class P>(std::string_view name, const P& tensor, Role /*role*/) {
      const std::string full = std::string(given).append(given.empty() || name.empty() ? "" : ".").append(name);
      // The graph works on a matrix as it is stored.
      if constexpr (requires { tensor.transposed(); }) {
        add(full + ".T", sizes_of<ShapeOf<decltype(tensor.transposed())>>())
            .value.assign(tensor.storage().begin(), tensor.storage().end());
      } else {
        add(full, sizes_of<typename P::Shape>()).value.assign(tensor.storage().begin(), tensor.storage().end());
      }
    });
  } else if constexpr (Data<X>) {
    add(given, sizes_of<typename X::Shape>()).value.assign(x.begin(), x.end());
  } else {
    add(given, {}).value = {static_cast<double>(x)};
  }
}

/// Runs the function, and copies out every value; for a scalar result, every gradient too.
template <class Trace, class... X>
void add_numbers(Diagram& graph, const X&... x) {
  using T = typename Trace::Number;
  using Asked = Ask<Trace::Shape::size == 1 ? ~std::uint64_t{0} : 0, false, true>;
  constexpr const auto& plan = Program<Trace, Asked>::plan;
  std::vector<T> workspace(plan.workspace_size);
  std::vector<T> result(Trace::Shape::size);
  std::vector<std::vector<T>> gradients(Trace::graph.size.inputs);
  auto frame = detail::frame_for(workspace.data(), std::array{result.data()}, x...);
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    gradients[i].resize(Trace::graph.slot_table[i].size);
    frame.gradients[i] = gradients[i].data();
  }
  const typename Trace::Number seed = 1;
  frame.seed = &seed;
  Program<Trace, Asked>::run(frame);
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    const Slot& slot = Trace::graph.slot_table[i];
    const auto read = [&](Place place, std::vector<double>& numbers) {
      const T* first = nullptr;
      if (place.space == Place::Space::workspace) first = workspace.data() + place.index;
      if (place.space == Place::Space::result) first = result.data();
      if (place.space == Place::Space::input_gradient && slot.trainable) first = gradients[i].data();
      if (place.space == Place::Space::seed) first = frame.seed;
      if (first != nullptr) numbers.assign(first, first + slot.size);
    };
    read(plan.value(i), graph.nodes[i].value);
    read(plan.gradient(i), graph.nodes[i].gradient);
  }
}

template <bool WithNumbers, class F, class... X>
Diagram graph_of(const std::vector<std::string>& names, const X&... x) {
  Diagram graph;
  if constexpr (Valid<TraceOf<F, X...>>) {
    using Trace = TraceOf<Unfused<F>, X...>;
    if constexpr (Valid<Trace>) {
      require<!Trace::returns_tuple, mistake::OneResult<typename Trace::Shapes>>();
      graph = {std::vector<DiagramNode>(Trace::graph.size.slot_count), Trace::graph.results[0]};
      [[maybe_unused]] DiagramNode* next = graph.nodes.data();
      [[maybe_unused]] std::size_t position = 0;
      ((detail::add_inputs(next, position < names.size() ? names[position] : "", position, x), ++position), ...);
      for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        const Slot& slot = Trace::graph.slot_table[i];
        if (slot.kind != Slot::Kind::constant) continue;
        graph.nodes[i].kind = DiagramNode::Kind::constant;
        graph.nodes[i].value.assign(Trace::graph.constants + slot.source,
                                    Trace::graph.constants + slot.source + slot.size);
      }
      add_operations<Trace>(graph, std::make_index_sequence<Trace::graph.size.steps>{});
      if constexpr (WithNumbers) detail::add_numbers<Trace>(graph, x...);
    }
  }
  return graph;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
