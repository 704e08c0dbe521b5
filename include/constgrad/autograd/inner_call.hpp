// A function that is traced within another: the tensors of its arguments, in the order of its graph's inputs.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/autograd/trace.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class... X>
constexpr auto input_leaves(List<X...> parts);

template <class X, std::size_t Count>
constexpr auto repeated_leaves() {
  if constexpr (Count == 0) {
    return List<>{};
  } else {
    return decltype(detail::input_leaves(member_types<X>()) + repeated_leaves<X, Count - 1>()){};
  }
}

template <class X>
constexpr auto leaves_in() {
  if constexpr (ColumnMajor<X>) {
    return leaves_in<std::remove_cvref_t<decltype(std::declval<X>().transposed())>>();
  } else if constexpr (Traced<X>) {
    return List<typename X::Shape::template of<Leaf, WithoutProbe<typename X::value_type>>>{};
  } else {
    return repeated_leaves<X, repeats<X>>();
  }
}

/// The type of each input of a trace on these placeholders. A matrix counts as it is stored.
template <class... X>
constexpr auto input_leaves(List<X...> /*parts*/) {
  return decltype((List<>{} + ... + leaves_in<X>())){};
}

/// Writes the source of each tensor in a traced argument.
template <class X>
constexpr void list_sources(const X& x, Source*& next) {
  if constexpr (Model<X>) {
    const auto note = [&]<class P>(const P& tensor) { *next++ = {tensor.tape(), tensor.slot()}; };
    detail::scan_tensors(x, note);
  } else {
    *next++ = x.cut();
  }
}

/// An argument of a function that is traced within another: numbers and tensors become values of the outer trace.
template <class T, class X>
constexpr decltype(auto) as_inner(const X& x, [[maybe_unused]] Tape* tape) {
  if constexpr (Model<X>) {
    return (x);
  } else if constexpr (requires { typename X::Untagged; }) {
    return X(x);
  } else {
    return constgrad::named(detail::lift<std::conditional_t<std::is_integral_v<X>, X, T>>(x, tape));
  }
}

/// Its placeholder in the inner trace, where a probe is an ordinary value.
template <class X>
struct InnerPlaceholder {
  using type = X;
};
template <class T, std::size_t... Sizes>
struct InnerPlaceholder<Value<T, Sizes...>> {
  using type = Value<WithoutProbe<T>, Sizes...>;
};
template <class Tag, class X>
struct InnerPlaceholder<Tagged<Tag, X>> {
  using type = Tagged<Tag, typename InnerPlaceholder<X>::type>;
};

/// A function and its arguments, seen from the trace that it is called in.
template <class F, class... X>
struct InnerCall {
  using T = WithoutProbe<
      CommonElement<typename PlaceholderFor<std::conditional_t<std::is_arithmetic_v<X>, int, X>>::Element..., double>>;
  template <class Argument>
  using Placeholder = typename InnerPlaceholder<
      std::remove_cvref_t<decltype(detail::as_inner<T>(std::declval<Argument>(), nullptr))>>::type;
  using Trace = decltype(checked_trace<F, Placeholder<X>...>());
  using Leaves = decltype(detail::input_leaves(List<Placeholder<X>...>{}));

  Source sources[detail::length(Leaves{})];
  Tape* tape = nullptr;

  constexpr explicit InnerCall(const X&... x) {
    Source* next = sources;
    (detail::list_sources(detail::as_inner<T>(x, detail::first_tape(x...)), next), ...);
    for (const Source& source : sources) tape = tape != nullptr ? tape : source.tape;
    if (tape == nullptr) this_operation_needs_an_operand_that_depends_on_an_argument();
    // The inner trace has checked its own use of masks. Its dropout counts as the caller's.
    if constexpr ((IsCausal<X> || ...)) tape->note_read(MaskWatch::causal);
    detail::audited(tape)->usage.keyed_dropouts += Trace::usage.keyed_dropouts;
    detail::audited(tape)->usage.keyless_dropouts += Trace::usage.keyless_dropouts;
    for (std::size_t i = 0; i != Trace::graph.size.updates; ++i) {
      const std::size_t buffer = sources[Trace::graph.updates[i].input].slot;
      tape->add_update({Update::Kind::nested, buffer, buffer});
    }
  }
};

/// The value that a leaf type and a source stand for.
template <class L>
constexpr auto value_at(Source source) {
  return Expr<L>(source);
}

/// The same for a tensor operation, which must find a tape among its operands.
template <class L>
constexpr auto value_on(Tape* tape, Source source) {
  return Expr<L>(Expr<L>(source).placed_on(*tape));
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
