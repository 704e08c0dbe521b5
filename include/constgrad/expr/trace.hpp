// Runs a user's function on placeholders during constant evaluation, and keeps what it recorded.
#pragma once

#include <array>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/core/mistakes.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/members.hpp"
#include "constgrad/expr/merge.hpp"
#include "constgrad/expr/parts.hpp"
#include "constgrad/expr/tape.hpp"
#include "constgrad/expr/traversal.hpp"
#include "constgrad/expr/value.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// What a traced function can be given: a number, a tensor, a view or a model.
template <class X>
concept Argument = Element<X> || Data<X> || Model<X> || std::is_same_v<X, Invalid>;

namespace op {

struct Copy {
  static constexpr std::string_view name = "copy";
  static constexpr OpTraits traits{.reads_operands = false, .reads_result = false, .accepts_integers = true};
  static constexpr auto value(auto x) { return x; }
  static constexpr auto slope(auto /*x*/, auto /*y*/) { return 1; }
};

}  // namespace op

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
    constexpr bool real = Real<Plain<typename X::value_type>>;
    x = X(Source{&tape,
                 tape.add_slot({real ? Slot::Kind::input : Slot::Kind::integer_input, real, X::size(), argument})});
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
  std::size_t slot = source.slot;
  if (source.is_constant || slot < fresh) {
    slot = tape.add_step(Enrolled<Node<op::Copy, LeafOf<typename decltype(result)::tree>>>::info, &slot);
  }
  if (tape.records) tape.results[tape.size.results] = slot;
  ++tape.size.results;
  fresh = slot + 1;
}

template <class T, class... Each>
constexpr void add_result(Tape& tape, std::size_t& fresh, const std::tuple<Each...>& results) {
  std::apply([&](const Each&... x) { (detail::add_result<T>(tape, fresh, x), ...); }, results);
}

template <class T, class F, class... X>
constexpr void trace(Tape& tape) {
  Source sources[(PlaceholderFor<X>::inputs + ... + 1)];
  hana::basic_tuple<X...> placeholders{};
  hana::unpack(placeholders, [&](X&... x) {
    [[maybe_unused]] Source* next = sources;
    [[maybe_unused]] std::size_t argument = 0;
    (detail::bind_placeholder(tape, next, argument++, x), ...);
    std::size_t fresh = tape.size.inputs = tape.size.slots;
    detail::add_result<T>(tape, fresh, F{}(std::as_const(x)...));
  });
  if ((is_key<X> || ...) && !tape.key_is_optional && tape.size.keyed_dropouts == 0 && tape.size.keyless_dropouts > 0)
    tape.note_flaw(Flaw::forgotten_key);
}

template <class T, class F, class... X>
constexpr TapeSize measure() {
  Tape tape;
  trace<T, F, X...>(tape);
  return tape.size;
}

template <TapeSize Size, class T, class F, class... X>
constexpr Recording<Size> record() {
  Recording<Size> recording{};
  Tape tape{{}, true, recording.slots, recording.steps, recording.operands, recording.constants, recording.results};
  trace<T, F, X...>(tape);
  return recording;
}

/// A function that passed its checks, on placeholders `X`, with its tape.
template <TapeSize Size, class T, class Result, class F, class... X>
struct Trace {
  using Number = T;
  using Shape = ShapeOf<Result>;  // If there is just one result.
  using Shapes = typename Results<Result>::Shapes;
  static constexpr bool returns_tuple = !Operand<Result>;
  static constexpr TapeSize size = Size;
  static constexpr bool is_model[sizeof...(X) + 1]{Model<X>..., false};
  // Two constants, because compilers limit the work in each.
  static constexpr Recording<Size> recorded = record<Size, T, F, X...>();
  static constexpr Recording<Size> tape = detail::merge_equal_steps(recorded);
};

template <class T, class Result, class F, class... X, TapeSize Size = measure<T, F, X...>()>
constexpr auto checked_size(List<X...> /*placeholders*/, int /*preferred*/) {
  if constexpr (Size.steps > max_graph_steps) {
    return reject<mistake::GraphSize<limit<max_graph_steps>, given<Size.steps>>>();
  } else if constexpr (Size.flaw == Flaw::index_bounds) {
    return reject<mistake::IndexBounds<limit<Size.bad_extent>, given<Size.bad_index>>>();
  } else if constexpr (Size.flaw == Flaw::forgotten_key) {
    return reject<mistake::ForgottenKey<F>>();
  } else if constexpr (Size.flaw == Flaw::unused_mask) {
    return reject<mistake::UnusedMask<F>>();
  } else {
    return Trace<Size, T, Result, F, X...>{};
  }
}

/// The function is not a constant expression, and only the compiler knows why. It says so at length if it is made to
/// evaluate it.
template <class T, class Result, class F, class... X>
constexpr auto checked_size(List<X...> /*placeholders*/, long /*fallback*/) {
#if defined(CONSTGRAD_EXPLAIN)
  [[maybe_unused]] constexpr TapeSize size = measure<T, F, X...>();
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

template <class X>
concept Valid = !std::is_base_of_v<Invalid, X>;

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
