// Gradients of scalar functions.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/arguments.hpp"
#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/autograd/trace.hpp"
#include "constgrad/core/compiler.hpp"
#include "constgrad/run/program.hpp"
#include "constgrad/run/workspace.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// The gradient of a model is a model, of a number a number, and of a tensor or view a tensor.
template <class X>
struct GradientFor {
  using type = X;
};
template <Data X>
struct GradientFor<X> {
  using type = typename X::Shape::template of<Tensor, typename X::value_type>;
};
template <std::size_t Index, class... X>
using GradientAt = typename GradientFor<std::tuple_element_t<Index, std::tuple<X...>>>::type;

template <class First, class... Rest>
First first_of(List<First, Rest...>);

/// Adds the checks of a loss to those of a trace: its first result is a scalar. `Wanted` are the arguments to
/// differentiate.
template <class Trace, class... Wanted>
constexpr auto checked_loss() {
  if constexpr (!Valid<Trace>) {
    return Trace{};
  } else {
    using Loss = decltype(detail::first_of(typename Trace::Shapes{}));
    if constexpr (Loss::size != 1) {
      return reject<mistake::LossNotScalar<expected<>, typename Loss::template as<given>>>();
    } else if constexpr ((std::is_integral_v<typename PlaceholderFor<Wanted>::Element> || ...)) {
      return reject<mistake::IntegerArithmetic<given_type<Wanted>...>>();
    } else {
      return Trace{};
    }
  }
}

template <class T, class Loss, class... Others>
CONSTGRAD_INLINE constexpr auto unset_loss_results(List<Loss, Others...> /*shapes*/) {
  return detail::unset_results<T>(List<Shape<>, Others...>{});
}

/// Room for what a loss returns: a number, or a tuple that starts with one.
template <class Trace>
CONSTGRAD_INLINE constexpr auto unset_loss() {
  if constexpr (!Valid<Trace>) {
    using Failure = decltype(detail::invalid_result(Trace{}));
    return std::conditional_t<std::is_same_v<Failure, Invalid>, float, Failure>{};
  } else if constexpr (Trace::returns_tuple) {
    return detail::unset_loss_results<typename Trace::Number>(typename Trace::Shapes{});
  } else {
    return typename Trace::Number{};
  }
}

template <class Trace>
using LossResults = decltype(detail::unset_loss<Trace>());

/// The loss itself, among all that its function returns.
template <class Results>
CONSTGRAD_INLINE constexpr auto& loss_in(Results& results) {
  if constexpr (requires { std::tuple_size<std::remove_const_t<Results>>::value; }) {
    return std::get<0>(results);
  } else {
    return results;
  }
}

/// A loss without its further results.
template <class Loss>
struct OnlyLoss {
  template <class... X>
    requires Takes<Loss, X...>
  constexpr auto operator()(const X&... x) const {
    const auto results = Loss{}(x...);
    return detail::loss_in(results);
  }
};

/// The trace of a loss that is differentiated with respect to its first argument.
template <class F, class First, class... Rest>
using LossOf = decltype(checked_loss<TraceOf<F, First, Rest...>, First>());

/// Runs forward and backward, with the gradients of the arguments `Index...` going to `gradients...`.
template <class Trace, bool Accumulate, std::size_t... Index, class T, class... Gradients, class... X>
CONSTGRAD_INLINE constexpr auto run_gradients(T* workspace, std::tuple<Gradients&...> gradients, const X&... x) {
  auto value = detail::unset_loss<Trace>();
  auto frame = detail::frame_for(workspace, detail::result_addresses<T, Trace::own_results>(value), x...);
  std::apply(
      [&](auto&... gradient) {
        (detail::list_inputs(gradient, frame.gradients.data() + first_input<Index, X...>()), ...);
      },
      gradients);
  const T seed = 1;
  frame.seed = &seed;
  OnOneCore<Trace, GradientsOf<Accumulate, Index...>>::run(frame);
  return value;
}

/// Whether these are positions of different arguments.
template <std::size_t Count, std::size_t... Index>
concept Distinct = ((Index < Count) && ...) && std::popcount(constgrad::operands(Index...)) == sizeof...(Index);

template <class F, bool Accumulate, std::size_t... Index, class W, class... G, class... X>
CONSTGRAD_INLINE constexpr auto differentiate_into([[maybe_unused]] W& workspace,
                                                   [[maybe_unused]] std::tuple<G&...> gradients,
                                                   [[maybe_unused]] const X&... x) {
  using Trace = decltype(detail::checked_loss<TraceOf<F, X...>, GradientAt<Index, X...>...>());
  if constexpr (!Valid<Trace>) {
    return detail::invalid_result(Trace{});
  } else if constexpr (!std::is_same_v<List<Placeholder<G>...>, List<Placeholder<GradientAt<Index, X...>>...>>) {
    return constgrad::reject<mistake::OtherModel<expected_type<GradientAt<Index, X...>>..., given_type<G>...>>();
  } else if constexpr (!has_room<W, typename Trace::Number,
                                 WorkspaceFor<Trace, GradientsOf<Accumulate, Index...>>::size> ||
                       !result_fits_stack<sizeof(LossResults<Trace>)>) {
    return LossResults<Trace>{};
  } else {
    const auto is_read = [&](const auto& gradient) { return (detail::share_memory(gradient, x) || ...); };
    std::apply(
        [&](const G&... gradient) {
          detail::check_apart(gradient...);
          if ((is_read(gradient) || ...))
            detail::reject_input("constgrad: a gradient shares memory with an argument, which backward still reads");
        },
        gradients);
    return detail::run_gradients<Trace, Accumulate, Index...>(workspace.data(), gradients, x...);
  }
}

}  // namespace detail

/// `{value, gradients...}` as a tuple, for the arguments at the given positions; by default the first. If `f` returns a
/// tuple, so is the value, and the gradients are of its first item.
template <std::size_t First = 0, std::size_t... Others, Function F, Argument... X>
  requires detail::Distinct<sizeof...(X), First, Others...>
CONSTGRAD_FLATTEN constexpr auto value_and_grad(F /*f*/, const X&... arguments) {
  using Trace = decltype(detail::checked_loss<detail::TraceOf<F, X...>, detail::GradientAt<First, X...>,
                                              detail::GradientAt<Others, X...>...>());
  using Workspace = detail::WorkspaceFor<Trace, detail::GradientsOf<false, First, Others...>>;
  using Result =
      std::tuple<detail::LossResults<Trace>, detail::GradientAt<First, X...>, detail::GradientAt<Others, X...>...>;
  Result result{};
  if constexpr (detail::Valid<Trace>) {
    if constexpr (detail::fits_stack<Workspace, sizeof(Result)>) {
      Workspace workspace;
      std::apply(
          [&](auto& value, auto&... gradients) {
            value = detail::run_gradients<Trace, false, First, Others...>(workspace.data(), std::tie(gradients...),
                                                                          arguments...);
          },
          result);
    }
  }
  return result;
}

/// Returns the value, and overwrites `gradient` with that of the first argument. Nothing large touches the stack.
template <AnyWorkspace W, Argument G, Function F, Argument... X>
CONSTGRAD_FLATTEN constexpr auto value_and_grad(W& workspace, G& gradient, F /*f*/, const X&... arguments) {
  return detail::differentiate_into<F, false, 0>(workspace, std::tie(gradient), arguments...);
}

/// The same for the arguments at the given positions, with their gradients in `std::tie(gradients...)`.
template <std::size_t First = 0, std::size_t... Others, AnyWorkspace W, Argument... G, Function F, Argument... X>
  requires detail::Distinct<sizeof...(X), First, Others...>
CONSTGRAD_FLATTEN constexpr auto value_and_grad(W& workspace, std::tuple<G&...> gradients, F /*f*/,
                                                const X&... arguments) {
  return detail::differentiate_into<F, false, First, Others...>(workspace, gradients, arguments...);
}

/// Returns the value, and adds the gradient of the first argument to `gradient`.
template <AnyWorkspace W, Argument G, Function F, Argument... X>
CONSTGRAD_FLATTEN constexpr auto accumulate_grad(W& workspace, G& gradient, F /*f*/, const X&... arguments) {
  return detail::differentiate_into<F, true, 0>(workspace, std::tie(gradient), arguments...);
}

template <Argument G, Function F, Argument First, Argument... X>
CONSTGRAD_FLATTEN constexpr auto accumulate_grad(G& gradient, F f, const First& first, const X&... arguments) {
  using Workspace = detail::WorkspaceFor<detail::LossOf<F, First, X...>, detail::GradientsOf<true, 0>>;
  if constexpr (detail::fits_stack<Workspace>) {
    Workspace workspace;
    return constgrad::accumulate_grad(workspace, gradient, f, first, arguments...);
  } else {
    return Invalid{};
  }
}

/// Sets every number of a gradient to zero.
template <Model M>
constexpr void zero_grad(M& gradient) {
  detail::walk(gradient, []<class X>(const detail::Path& /*path*/, X& tensor, Role /*role*/) {
    kernels::fill<X::size()>(tensor.storage().data(), typename X::value_type{0});
  });
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
