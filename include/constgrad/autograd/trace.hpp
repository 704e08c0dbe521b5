// Runs a user's function on placeholders during constant evaluation, and keeps what it recorded.
#pragma once

#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/core/mistakes.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/tape.hpp"
#include "constgrad/expr/value.hpp"
#include "constgrad/graph/simplify.hpp"
#include "constgrad/ops/audited_tape.hpp"
#include "constgrad/ops/basic.hpp"
#include "constgrad/ops/tiles.hpp"
#include "constgrad/reflect/members.hpp"
#include "constgrad/reflect/traversal.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// What a traced function can be given: a number, a tensor, a view or a model.
template <class X>
concept Argument = Element<X> || Data<X> || Model<X> || std::is_same_v<X, Invalid>;

namespace detail {

/// What the function sees in place of an argument. A tensor and a view of it share one compiled program.
template <class X>
struct PlaceholderFor {
  using type = X;
  using Element = NumberOf<X>;
  static constexpr std::size_t inputs = tensor_count<X>;
};
template <class X>
  requires(!Model<X>)
struct PlaceholderFor<X> {
  using Element = std::conditional_t<std::is_class_v<X> && !std::is_same_v<X, Invalid>, ElementOf<X>, X>;
  using type = typename ShapeOf<X>::template of<Value, Element>;
  static constexpr std::size_t inputs = 1;
};
template <class Tag, class X>
struct PlaceholderFor<Tagged<Tag, X>> : PlaceholderFor<X> {
  using type = Tagged<Tag, typename PlaceholderFor<X>::type>;
};
template <class X>
using Placeholder = typename PlaceholderFor<X>::type;

/// The first size of an argument that may be a batch, and otherwise zero.
template <class X>
inline constexpr std::size_t row_count = !Model<X> && ShapeOf<X>::rank > 0 && !is_key<X> ? ShapeOf<X>::extent(0) : 0;

template <class X>
constexpr void bind_placeholder(Tape& tape, Source*& next, std::size_t argument, X& x) {
  if constexpr (Model<X>) {
    const Source* source = next;
    for (const TensorInfo& tensor : tensor_table<X>) {
      *next++ = {&tape, tape.add_slot({Slot::Kind::input, tensor.role == Role::trainable, tensor.size, argument})};
    }
    const auto bind = [&](auto& tensor) { tensor.bind(source++); };
    detail::scan_tensors(x, bind);
  } else if constexpr (requires { typename X::Untagged; }) {
    detail::bind_placeholder<typename X::Untagged>(tape, next, argument, x);
  } else {
    constexpr bool real = Real<WithoutProbe<typename X::value_type>>;
    x = X(Source{&tape, tape.add_slot({real ? Slot::Kind::input : Slot::Kind::integer_input, real, X::size(), argument,
                                       row_count<X>})});
  }
}

/// A function returns one operand, or a `std::tuple` of them.
template <class Result>
struct Results {
  using Shapes = List<ShapeOf<Result>>;
  using Element = ElementOf<Result>;
  static constexpr bool are_operands = Operand<Result>;
  static constexpr bool are_valid = !std::is_same_v<Result, Invalid>;
};
template <class... Each>
struct Results<std::tuple<Each...>> {
  using Shapes = List<ShapeOf<Each>...>;
  using Element = CommonElement<ElementOf<Each>...>;
  static constexpr bool are_operands = (Operand<Each> && ...);
  static constexpr bool are_valid = !(std::is_same_v<Each, Invalid> || ...);
};

/// A result is written straight to the caller's memory, so it needs a step of its own. `fresh` is the first slot that
/// is sure to be neither an input nor an earlier result.
template <class T, class X>
constexpr void add_result(Tape& tape, std::size_t& fresh, const X& x) {
  const auto result = detail::lift<T>(x, &tape);
  const Source source = result.placed_on(tape);
  const std::size_t slot = source.is_constant || source.slot < fresh
                               ? Expr<LeafOf<typename decltype(result)::tree>>(source).copied_on(tape)
                               : source.slot;
  if (tape.records) tape.results[tape.size.results] = slot;
  ++tape.size.results;
  fresh = slot + 1;
}

template <class T, class... Each>
constexpr void add_result(Tape& tape, std::size_t& fresh, const std::tuple<Each...>& results) {
  std::apply([&](const Each&... x) { (detail::add_result<T>(tape, fresh, x), ...); }, results);
}

template <class T, class F, class... X>
constexpr void trace(AuditedTape& tape) {
  Source sources[(PlaceholderFor<X>::inputs + ... + 1)];
  hana::basic_tuple<X...> placeholders{};
  hana::unpack(placeholders, [&](X&... x) {
    [[maybe_unused]] Source* next = sources;
    [[maybe_unused]] std::size_t argument = 0;
    (detail::bind_placeholder(tape, next, argument++, x), ...);
    std::size_t fresh = tape.size.inputs = tape.size.slot_count;
    detail::add_result<T>(tape, fresh, F{}(std::as_const(x)...));
  });
  if ((is_key<X> || ...) && !tape.key_is_optional && tape.usage.keyed_dropouts == 0 && tape.usage.keyless_dropouts > 0)
    tape.note(Neglect::forgotten_key);
}

/// What a trace without storage finds out.
struct Measured {
  TapeSize size;
  BadIndex bad_index;
  Usage usage;

  [[nodiscard]] constexpr bool is_sound() const { return bad_index.extent == 0 && usage.neglect == Neglect::none; }
};

template <class T, class F, class... X>
constexpr Measured measure() {
  AuditedTape tape;
  trace<T, F, X...>(tape);
  return {tape.size, tape.bad_index, tape.usage};
}

template <TapeSize Size, class T, class F, class... X>
constexpr Graph<Size> record() {
  Graph<Size> graph{};
  graph.size = Size;
  AuditedTape tape;
  tape.record_into(graph);
  trace<T, F, X...>(tape);
  return graph;
}

/// A function that passed its checks, on placeholders `X`, with its graph.
template <Measured Found, class T, class Result, class F, class... X>
struct Recorded {
  using Number = T;
  using Shape = ShapeOf<Result>;  // If there is just one result.
  using Shapes = typename Results<Result>::Shapes;
  static constexpr bool returns_tuple = !Operand<Result>;
  static constexpr std::size_t own_results = Found.size.results;
  static constexpr Usage usage = Found.usage;
  static constexpr bool is_model[sizeof...(X) + 1]{Model<X>..., false};
  static constexpr Graph<Found.size> recorded = record<Found.size, T, F, X...>();
};

template <class T, class Result, class F, class... X, Measured Found = measure<T, F, X...>()>
constexpr auto checked_size(List<X...> /*placeholders*/, int /*preferred*/) {
  if constexpr (Found.size.steps > max_graph_steps) {
    return reject<mistake::GraphSize<limit<max_graph_steps>, given<Found.size.steps>>>();
  } else if constexpr (Found.bad_index.extent != 0) {
    return reject<mistake::IndexBounds<limit<Found.bad_index.extent>, given<Found.bad_index.index>>>();
  } else if constexpr (Found.usage.neglect == Neglect::forgotten_key) {
    return reject<mistake::ForgottenKey<F>>();
  } else if constexpr (Found.usage.neglect == Neglect::unused_mask) {
    return reject<mistake::UnusedMask<F>>();
  } else {
    return Simplified<Recorded<Found, T, Result, F, X...>>{};
  }
}

/// The function is not a constant expression, and only the compiler knows why. It says so at length if it is made to
/// evaluate it.
template <class T, class Result, class F, class... X>
constexpr auto checked_size(List<X...> /*placeholders*/, long /*fallback*/) {
#if defined(CONSTGRAD_EXPLAIN)
  [[maybe_unused]] constexpr Measured found = measure<T, F, X...>();
#endif
  return reject<mistake::NotConstant<F, limit<max_graph_steps>>>();
}

/// Stands for the trace of a function with a mistake inside, and knows how many results a caller will unpack.
template <class Result>
struct Failed : Invalid {};

constexpr Invalid invalid_result(Invalid /*trace*/) { return {}; }
template <class... Each>
constexpr auto invalid_result(Failed<std::tuple<Each...>> /*trace*/) {
  return std::tuple{Invalid(std::type_identity<Each>{})...};
}

template <class F>
concept Stateless = std::is_empty_v<F> && std::is_default_constructible_v<F>;

/// Ask this, and not `requires { f(x...); }`, in which nvcc 13 gives all of a function's `x...` the type of the last.
template <class F, class... X>
concept Takes = requires(const X&... x) { F{}(x...); };

/// Checks a call, and yields its `Trace`, or something `Invalid`.
template <class F, class... X>
constexpr auto checked_trace() {
  if constexpr ((std::is_same_v<typename PlaceholderFor<X>::Element, Invalid> || ...)) {
    return Invalid{};
  } else if constexpr (!Stateless<F>) {
    return reject<mistake::Captures<F>>();
  } else if constexpr (mixes_precision<typename PlaceholderFor<X>::Element...>) {
    return reject<mistake::MixedPrecision<given_type<X>...>>();
  } else if constexpr (!Takes<F, X...>) {
    return reject<mistake::Arguments<given_type<X>...>>();
  } else {
    using Result = std::remove_cvref_t<decltype(F{}(std::declval<const X&>()...))>;
    using T = CommonElement<typename PlaceholderFor<X>::Element..., typename Results<Result>::Element, double>;
    if constexpr (!Results<Result>::are_valid) {
      return Failed<Result>{};
    } else if constexpr (!Results<Result>::are_operands) {
      return reject<mistake::Result<given_type<Result>>>();
    } else if constexpr (mixes_precision<T, typename Results<Result>::Element>) {
      return reject<mistake::MixedPrecision<expected_type<T>, given_type<Result>>>();
    } else {
      return detail::checked_size<T, Result, F>(List<X...>{}, 0);
    }
  }
}

template <class F, class... Arguments>
using TraceOf = decltype(checked_trace<std::remove_cvref_t<F>, Placeholder<std::remove_cvref_t<Arguments>>...>());

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
