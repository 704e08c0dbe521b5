// Running a function forward only.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/autograd/frame.hpp"
#include "constgrad/autograd/program.hpp"
#include "constgrad/autograd/workspace.hpp"
#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/trace.hpp"

namespace constgrad {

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
CONSTGRAD_INLINE constexpr void run_forward(T* workspace, T* result, const X&... x) {
  auto frame = frame_for(workspace, result, x...);
  Program<Trace>::run(frame);
}

template <class Trace, class T, class... X>
CONSTGRAD_INLINE constexpr auto forward_result(T* workspace, const X&... x) {
  return computed_by<T, typename Trace::Shape>([&](T* result) { run_forward<Trace>(workspace, result, x...); });
}

template <class Trace>
inline constexpr std::size_t result_bytes = Trace::Shape::size * sizeof(typename Trace::Number);

}  // namespace detail

/// `f(arguments...)`, compiled. The result is a `Tensor`, or a plain number.
template <Function F, Argument... X>
CONSTGRAD_FLATTEN constexpr auto evaluate(F /*f*/, const X&... arguments) {
  using Trace = detail::TraceOf<F, X...>;
  if constexpr (!detail::Valid<Trace>) {
    return Invalid{};
  } else if constexpr (!detail::fits_stack<sizeof(detail::WorkspaceFor<Trace>) + detail::result_bytes<Trace>>) {
    return Invalid{};
  } else {
    detail::WorkspaceFor<Trace> workspace;
    return detail::forward_result<Trace>(workspace.data(), arguments...);
  }
}

/// The same, with intermediate results in the caller's workspace.
template <AnyWorkspace W, Function F, Argument... X>
CONSTGRAD_FLATTEN constexpr auto evaluate(W& workspace, F /*f*/, const X&... arguments) {
  using Trace = detail::TraceOf<F, X...>;
  if constexpr (!detail::Valid<Trace>) {
    return Invalid{};
  } else if constexpr (!detail::has_room<W, typename Trace::Number, detail::WorkspaceFor<Trace>::size>) {
    return Invalid{};
  } else if constexpr (!detail::fits_stack<detail::result_bytes<Trace>>) {
    return Invalid{};
  } else {
    return detail::forward_result<Trace>(workspace.data(), arguments...);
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
      mistake::Assignment<typename ShapeOf<Result>::template as<expected>, typename Shape::template as<given>>::report();
    } else if constexpr (detail::has_room<W, typename Trace::Number, detail::WorkspaceFor<Trace>::size>) {
      detail::run_forward<Trace>(workspace.data(), result.data(), arguments...);
    }
  }
}

}  // namespace constgrad
