// Running a function forward only.
#pragma once

#include <array>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "constgrad/autograd/frame.hpp"
#include "constgrad/autograd/program.hpp"
#include "constgrad/autograd/workspace.hpp"
#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/trace.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {

/// What can be traced: a lambda without captures, or another empty function object. Entry points check that themselves,
/// to give a short error.
template <class F>
concept Function = !Argument<F> && !AnyWorkspace<F>;

namespace detail {

template <class Trace, class Asked = Ask<>>
constexpr auto workspace_for() {
  if constexpr (Valid<Trace>) {
    return std::type_identity<Workspace<typename Trace::Number, Program<Trace, Asked>::plan.workspace_size>>{};
  } else {
    return std::type_identity<Workspace<float, 0>>{};
  }
}

template <class Trace, class Asked = Ask<>>
using WorkspaceFor = typename decltype(workspace_for<Trace, Asked>())::type;

template <class Trace, class T, class... X>
CONSTGRAD_INLINE constexpr void run_forward(T* workspace, std::array<T*, Trace::size.results> results, const X&... x) {
  auto frame = frame_for(workspace, results, x...);
  Program<Trace>::run(frame);
}

template <class Trace, class T, class... Shapes, class... X>
CONSTGRAD_INLINE constexpr auto forward_results(T* workspace, List<Shapes...> /*results*/, const X&... x) {
  if constexpr (Trace::returns_tuple) {
    std::tuple<Computed<T, Shapes>...> results{std::conditional_t<Shapes::rank == 0, T, Uninitialized>{}...};
    std::array<T*, sizeof...(Shapes)> addresses{};
    std::apply([next = addresses.data()](auto&... result) mutable { (list_inputs(result, next++), ...); }, results);
    run_forward<Trace>(workspace, addresses, x...);
    return results;
  } else {
    return computed_by<T, Shapes...>([&](T* result) { run_forward<Trace>(workspace, std::array{result}, x...); });
  }
}

template <class... Shapes>
constexpr std::size_t total_size(List<Shapes...> /*shapes*/) {
  return (Shapes::size + ...);
}

template <class Trace>
inline constexpr std::size_t result_bytes = total_size(typename Trace::Shapes{}) * sizeof(typename Trace::Number);

}  // namespace detail

/// `f(arguments...)`, compiled. The result is a `Tensor`, a plain number, or a tuple of those.
template <Function F, Argument... X>
CONSTGRAD_FLATTEN constexpr auto evaluate(F /*f*/, const X&... arguments) {
  using Trace = detail::TraceOf<F, X...>;
  if constexpr (!detail::Valid<Trace>) {
    return detail::invalid_result(Trace{});
  } else if constexpr (!detail::fits_stack<sizeof(detail::WorkspaceFor<Trace>) + detail::result_bytes<Trace>>) {
    return Invalid{};
  } else {
    detail::WorkspaceFor<Trace> workspace;
    return detail::forward_results<Trace>(workspace.data(), typename Trace::Shapes{}, arguments...);
  }
}

namespace detail {

/// `f(x...)` inside a traced function, and compiled outside one.
template <class F, class... X>
constexpr auto call(F f, const X&... x) {
  if constexpr ((std::is_same_v<F, Invalid> || ... || std::is_same_v<X, Invalid>)) {
    return Invalid{};
  } else if constexpr ((Traced<X> || ...)) {
    return f(x...);
  } else {
    return evaluate(f, x...);
  }
}

}  // namespace detail

/// The same, with intermediate results in the caller's workspace.
template <AnyWorkspace W, Function F, Argument... X>
CONSTGRAD_FLATTEN constexpr auto evaluate(W& workspace, F /*f*/, const X&... arguments) {
  using Trace = detail::TraceOf<F, X...>;
  if constexpr (!detail::Valid<Trace>) {
    return detail::invalid_result(Trace{});
  } else if constexpr (!detail::has_room<W, typename Trace::Number, detail::WorkspaceFor<Trace>::size>) {
    return Invalid{};
  } else if constexpr (!detail::fits_stack<detail::result_bytes<Trace>>) {
    return Invalid{};
  } else {
    return detail::forward_results<Trace>(workspace.data(), typename Trace::Shapes{}, arguments...);
  }
}

/// The same, with the result in the caller's tensor or view, which must not overlap an argument.
template <AnyWorkspace W, class Result, Function F, Argument... X>
  requires Data<std::remove_cvref_t<Result>>
CONSTGRAD_FLATTEN constexpr void evaluate(W& workspace, Result&& result, F /*f*/, const X&... arguments) {
  using Trace = detail::TraceOf<F, X...>;
  if constexpr (detail::Valid<Trace>) {
    using Shape = typename Trace::Shape;
    if constexpr (!std::is_same_v<ShapeOf<Result>, Shape>) {
      mistake::Assignment<typename ShapeOf<Result>::template as<expected>,
                          typename Shape::template as<given>>::report();
    } else if constexpr (detail::has_room<W, typename Trace::Number, detail::WorkspaceFor<Trace>::size>) {
      detail::run_forward<Trace>(workspace.data(), std::array{result.data()}, arguments...);
    }
  }
}

}  // namespace constgrad::inline CONSTGRAD_TARGET
