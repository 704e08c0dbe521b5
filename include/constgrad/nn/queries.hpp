// Questions about a model or a function whose answers are constants.
//
// `F` is a module, or the type of a lambda. `X...` are the types of its arguments.
#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/autograd/trace.hpp"
#include "constgrad/nn/module.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

template <class F, class... X>
constexpr auto trace_call() {
  if constexpr (AnyModule<F>) {
    return std::conditional_t<SoundModel<F>, TraceOf<Forward, typename F::ModuleType, X...>, Invalid>{};
  } else {
    return TraceOf<F, X...>{};
  }
}
template <class F, class... X>
using CallOf = decltype(trace_call<std::remove_cvref_t<F>, X...>());

template <class M, class S>
using InputFor = typename S::template of<Tensor, NumberOrFloat<M>>;

/// A `Shape` stands for a tensor of the model's number type.
template <class F, class X>
struct Input {
  using type = X;
};
template <Model M, AnyShape S>
struct Input<M, S> {
  using type = InputFor<M, S>;
};
template <class F, class... X>
using QueryTrace = CallOf<F, typename Input<F, X>::type...>;

/// A placeholder whose numbers are a `Probe`. A model, such as `causal`, stays as it is.
template <class X, class Observer>
struct Probed {
  using type = X;
};

template <class T, std::size_t... Sizes, class Observer>
struct Probed<Value<T, Sizes...>, Observer> {
  using type = Value<Probe<T, Observer>, Sizes...>;
};

template <class Tag, class X, class Observer>
struct Probed<Tagged<Tag, X>, Observer> {
  using type = Tagged<Tag, typename Probed<X, Observer>::type>;
};

template <class M, class X, class Observer = void>
using ProbeFor = typename Probed<Placeholder<std::remove_cvref_t<typename Input<M, X>::type>>, Observer>::type;

template <class G, std::size_t... I>
std::tuple<TreeOf<G::graph.steps[I].kernel>...> trees_of(std::index_sequence<I...>);

template <class Trace>
struct Answers {
  using Shape = typename Trace::Shape;
  static constexpr std::size_t multiply_adds = Trace::graph.multiply_adds();
};
template <std::derived_from<Invalid> Trace>
struct Answers<Trace> {
  using Shape = constgrad::Shape<>;
  static constexpr std::size_t multiply_adds = 0;
};

}  // namespace detail

/// True if the module takes inputs of these shapes. A shape that it does not take is no error here.
template <class M, class... X>
concept accepts = AnyModule<M> && requires(const M& model, const detail::ProbeFor<M, X>&... x) {
  { model.forward(x...) } -> detail::Valid;
  requires std::bool_constant<
      detail::measure<detail::NumberOrFloat<M>, Forward, M, detail::ProbeFor<M, X>...>().is_sound()>::value;
};

template <class F, class... X>
using OutputShape = typename detail::Answers<detail::QueryTrace<F, X...>>::Shape;

/// The trees that a call runs, in order, as a `std::tuple`. Each is one kernel.
template <class F, class... X>
using Trees = decltype(detail::trees_of<detail::Fused<detail::QueryTrace<F, X...>>>(
    std::make_index_sequence<detail::Fused<detail::QueryTrace<F, X...>>::graph.size.steps>{}));

/// Enough for `evaluate`, also in place, or for calling a module.
template <class F, class... X>
using InferenceWorkspace = typename detail::InPlace<detail::QueryTrace<F, X...>>::Room;

template <class F, class... X>
inline constexpr std::size_t inference_workspace_bytes = sizeof(InferenceWorkspace<F, X...>);

/// Multiply-adds in the matrix products of one forward pass.
template <class F, class... X>
inline constexpr std::size_t multiply_adds = detail::Answers<detail::QueryTrace<F, X...>>::multiply_adds;

/// The bytes of the parameters themselves. `sizeof` a model adds its buffers and any alignment.
template <Model M>
inline constexpr std::size_t parameter_bytes = parameter_count<M> * sizeof(detail::NumberOrFloat<M>);

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
