// The base of every layer and network.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/expr/operand.hpp"
#include "constgrad/nn/audit.hpp"
#include "constgrad/reflect/members.hpp"
#include "constgrad/run/workspace.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

namespace detail {
template <class M, class... X>
concept Forwards = requires(const M& module, const X&... x) { module.forward(x...); };
/// The maker of a probe may ask to make each call of a module that the probe reaches, as `summary` does.
template <class Element>
struct ObserverOf {
  using type = void;
};

template <class T, class Observer>
struct ObserverOf<Probe<T, Observer>> {
  using type = Observer;
};

}  // namespace detail

/// A model's forward function as a function of the model: `evaluate(forward, net, x)` is `net(x)`.
struct Forward {
  template <class M, class... X>
  constexpr auto operator()([[maybe_unused]] const M& model, [[maybe_unused]] const X&... x) const {
    if constexpr (detail::Forwards<M, X...>) {
      [[maybe_unused]] detail::Audit<X...> audit(x...);
      return model.forward(x...);
    } else {
      return reject<mistake::ForwardArguments<in_module<M>, given<sizeof...(X)>>, X...>();
    }
  }
};
inline constexpr Forward forward;

/// Something that changes what a module computes and not its shapes. A module lists these in a static array `settings`,
/// and a file saved with other settings is refused.
struct Setting {
  const char* name;
  std::size_t value;
};

/// Derive from this, list the members in `BOOST_HANA_DEFINE_STRUCT`, and write `constexpr auto forward(auto x) const`.
template <class Derived>
struct Module {
  using ModuleType = Derived;

  /// In a traced function, adds the module to the graph. On tensors, compiles and runs it.
  template <class... X>
    requires(!(AnyWorkspace<X> || ...))
  constexpr auto operator()(const X&... x) const {
    const auto& self = static_cast<const Derived&>(*this);
    using Observer = typename detail::ObserverOf<detail::CommonElement<detail::ElementOf<X>...>>::type;
    if constexpr ((std::is_same_v<X, Invalid> || ...)) {
      return Invalid{};
    } else if constexpr (!std::is_void_v<Observer>) {
      return Observer::call(self, x...);
    } else if constexpr (!(Traced<X> || ...)) {
      return constgrad::evaluate(Forward{}, self, x...);
    } else if constexpr (detail::Forwards<Derived, X...>) {
      [[maybe_unused]] detail::Audit<X...> audit(x...);
      return self.forward(x...);  // Directly, so that an error inside has one line less.
    } else {
      return Forward{}(self, x...);
    }
  }

  /// Runs with intermediate results in the caller's workspace.
  template <AnyWorkspace W, Argument... X>
  constexpr auto operator()(W& workspace, const X&... x) const {
    return constgrad::evaluate(workspace, Forward{}, static_cast<const Derived&>(*this), x...);
  }
};

template <class M>
concept AnyModule = detail::DerivesFromModule<M>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
