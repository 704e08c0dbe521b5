// Running a function forward only.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "constgrad/autograd/aliasing.hpp"
#include "constgrad/autograd/arguments.hpp"
#include "constgrad/autograd/trace.hpp"
#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/run/one_core.hpp"
#include "constgrad/run/workspace.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// What can be traced: a lambda without captures, or another empty function object. Entry points check that themselves,
/// to give a short error.
template <class F>
concept Function = !Argument<F> && !AnyWorkspace<F>;

namespace detail {

template <class Trace, class Asked = Ask<>>
constexpr auto workspace_for() {
  if constexpr (Valid<Trace>) {
    return std::type_identity<Workspace<typename Trace::Number, OnOneCore<Trace, Asked>::workspace_size>>{};
  } else {
    return std::type_identity<Workspace<float, 0>>{};
  }
}

template <class Trace, class Asked = Ask<>>
using WorkspaceFor = typename decltype(workspace_for<Trace, Asked>())::type;

template <class Trace, class T, class... X>
CONSTGRAD_INLINE constexpr void run_forward(T* workspace, std::array<T*, Trace::own_results> results, const X&... x) {
  auto frame = detail::frame_for(workspace, results, x...);
  OnOneCore<Trace>::run(frame);
}

/// Room for several results.
template <class T, class... Shapes>
CONSTGRAD_INLINE constexpr std::tuple<Computed<T, Shapes>...> unset_results(List<Shapes...> /*shapes*/) {
  return std::tuple<Computed<T, Shapes>...>{std::conditional_t<Shapes::rank == 0, T, Uninitialized>{}...};
}

/// The address of a result, or of each in a tuple, and room for those of further ones up to `Count`.
template <class T, std::size_t Count, class Results>
CONSTGRAD_INLINE constexpr std::array<T*, Count> result_addresses(Results& results) {
  std::array<T*, Count> addresses{};
  if constexpr (Real<Results>) {
    addresses[0] = &results;
  } else {
    std::apply([next = addresses.data()](auto&... result) mutable { (detail::list_inputs(result, next++), ...); },
               results);
  }
  return addresses;
}

template <class Trace, class T, class... Shapes, class... X>
CONSTGRAD_INLINE constexpr auto forward_results(T* workspace, [[maybe_unused]] List<Shapes...> shapes, const X&... x) {
  if constexpr (Trace::returns_tuple) {
    auto results = detail::unset_results<T>(shapes);
    detail::run_forward<Trace>(workspace, detail::result_addresses<T, sizeof...(Shapes)>(results), x...);
    return results;
  } else {
    return computed_by<T, Shapes...>(
        [&](T* result) { detail::run_forward<Trace>(workspace, std::array{result}, x...); });
  }
}

template <class... Shapes>
constexpr std::size_t total_size(List<Shapes...> /*shapes*/) {
  return (Shapes::size + ...);
}

template <class Trace>
inline constexpr std::size_t result_bytes =
    detail::total_size(typename Trace::Shapes{}) * sizeof(typename Trace::Number);

}  // namespace detail

/// `f(arguments...)`, compiled. The result is a `Tensor`, a plain number, or a tuple of those.
template <Function F, Argument... X>
CONSTGRAD_FLATTEN constexpr auto evaluate(F /*f*/, const X&... arguments) {
  using Trace = detail::TraceOf<F, X...>;
  if constexpr (!detail::Valid<Trace>) {
    return detail::invalid_result(Trace{});
  } else if constexpr (!detail::fits_stack<detail::WorkspaceFor<Trace>, detail::result_bytes<Trace>>) {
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
    return constgrad::evaluate(f, x...);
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
  } else if constexpr (!detail::result_fits_stack<detail::result_bytes<Trace>>) {
    return Invalid{};
  } else {
    return detail::forward_results<Trace>(workspace.data(), typename Trace::Shapes{}, arguments...);
  }
}

namespace detail {

/// Results that overlap an input which is still needed are computed after the workspace, and then copied.
template <class Trace>
struct InPlace {
  using T = typename Trace::Number;
  static constexpr std::size_t start = round_up(WorkspaceFor<Trace>::size, kernels::divide_up(cache_line, sizeof(T)));
  static constexpr std::size_t end = start + detail::total_size(typename Trace::Shapes{});
  using Room = std::conditional_t<LateInputs<Trace>::has_data, Workspace<T, end>, WorkspaceFor<Trace>>;
};

template <std::derived_from<Invalid> Trace>
struct InPlace<Trace> {
  using Room = WorkspaceFor<Trace>;
};

/// A tensor, a writable view or a number that outlives the call.
template <class X, class T>
concept Destination = std::same_as<X, T> || requires(X& x) {
  { x.data() } -> std::same_as<T*>;
};

template <class Trace, class W, class... Shapes, class... Results, class... X>
CONSTGRAD_INLINE constexpr void evaluate_into([[maybe_unused]] W& workspace, List<Shapes...> /*shapes*/,
                                              [[maybe_unused]] std::tuple<Results&...> results,
                                              [[maybe_unused]] const X&... x) {
  using T = typename Trace::Number;
  if constexpr (!std::is_same_v<List<ShapeOf<Results>...>, List<Shapes...>>) {
    mistake::Assignment<typename ShapeOf<Results>::template as<expected>...,
                        typename Shapes::template as<given>...>::report();
  } else if constexpr ((std::is_integral_v<NumberIn<Results>> || ...)) {
    mistake::IntegerResult<expected_type<T>, given_type<Results>...>::report();
  } else if constexpr (!(std::is_same_v<NumberIn<std::remove_const_t<Results>>, T> && ...)) {
    mistake::MixedPrecision<expected_type<T>, given_type<Results>...>::report();
  } else if constexpr (!(Destination<Results, T> && ...)) {
    mistake::LostWrite<given_type<Results>...>::report();
  } else if constexpr (has_room<W, T, WorkspaceFor<Trace>::size>) {
    std::apply([](const auto&... result) { detail::check_apart(result...); }, results);
    const auto places = detail::result_addresses<T, sizeof...(Shapes)>(results);
    auto frame = detail::frame_for(workspace.data(), places, x...);
    std::size_t i = 0;
    const bool in_place = (LateInputs<Trace>::overlap(frame.inputs.reals, places[i++], Shapes::size) || ...);
    constexpr bool has_spare_room = W::size >= InPlace<Trace>::end;
    if (in_place) {
      if (!has_spare_room)
        detail::reject_input(
            "constgrad: the result overlaps an argument, and the workspace has no room for a copy of it");
      std::size_t next = has_spare_room ? InPlace<Trace>::start : 0;
      i = 0;
      ((frame.results[i++] = workspace.data() + next, next += Shapes::size), ...);
    }
    OnOneCore<Trace>::run(frame);
    if constexpr (has_spare_room) {
      i = 0;
      if (in_place) ((kernels::copy<T, kernels::Block{1, Shapes::size}>(places[i], frame.results[i]), ++i), ...);
    }
  }
}

}  // namespace detail

/// The same, with the results of a function that returns a tuple in `std::tie(results...)`. They may overlap arguments.
template <AnyWorkspace W, class... Results, Function F, Argument... X>
CONSTGRAD_FLATTEN constexpr void evaluate([[maybe_unused]] W& workspace,
                                          [[maybe_unused]] std::tuple<Results&...> results, F /*f*/,
                                          [[maybe_unused]] const X&... arguments) {
  using Trace = detail::TraceOf<F, X...>;
  if constexpr (detail::Valid<Trace>)
    detail::evaluate_into<Trace>(workspace, typename Trace::Shapes{}, results, arguments...);
}

/// The same for one result, in the caller's tensor or view.
template <AnyWorkspace W, class Result, Function F, Argument... X>
  requires Data<std::remove_cvref_t<Result>>
CONSTGRAD_FLATTEN constexpr void evaluate([[maybe_unused]] W& workspace, Result&& result, F /*f*/,
                                          [[maybe_unused]] const X&... arguments) {
  using Trace = detail::TraceOf<F, X...>;
  // A temporary is written as something const, which only a view allows.
  using Written = std::conditional_t<std::is_reference_v<Result>, Result, const Result>;
  if constexpr (detail::Valid<Trace>)
    detail::evaluate_into<Trace>(workspace, typename Trace::Shapes{}, std::tuple<Written&>(result), arguments...);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
