// The check that a model has no members that a trace would miss, and its number type.
#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/core/mistakes.hpp"
#include "constgrad/reflect/members.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

namespace detail {

template <std::size_t>
struct Anything {
  template <class X>
  operator X() const;
};

template <class X, std::size_t... I>
constexpr bool takes_initializers(std::index_sequence<I...> /*count*/) {
  return requires { X{Anything<I>{}...}; };
}

/// A member that the list omits would be traced with its default value. An aggregate shows one by taking an
/// initializer too many.
template <class X, std::size_t ListedCount>
constexpr bool lists_all_members() {
  if constexpr (Array<X> || Tuple<X>) {
    return true;
  } else if constexpr (!DerivesFromModule<X> && is_frozen<X>) {
    return detail::lists_all_members<Thawed<X>, ListedCount>();
  } else if constexpr (!DerivesFromModule<X>) {
    return std::is_aggregate_v<X> && !takes_initializers<X>(std::make_index_sequence<ListedCount + 1>{});
  } else {
    constexpr std::size_t own = !std::is_same_v<X, typename X::ModuleType> ? 0 : Numbered<X> ? 1 : ListedCount;
    return std::is_aggregate_v<X> && !takes_initializers<X>(std::make_index_sequence<own + 2>{});
  }
}

/// A pointer to the `forward` that `X` has for these template arguments, or void. Its type names the class that
/// declares it.
template <class X, class... Arguments>
constexpr auto forward_pointer() {
  if constexpr (sizeof...(Arguments) == 0 && requires { &X::forward; }) {
    return std::type_identity<decltype(&X::forward)>{};
  } else if constexpr (requires { &X::template forward<Arguments...>; }) {
    return std::type_identity<decltype(&X::template forward<Arguments...>)>{};
  }
}

template <class X>
concept InheritsCall =
    std::same_as<decltype(&X::template operator()<Invalid>), decltype(&X::ModuleType::template operator()<Invalid>)>;

/// A call goes to the `forward` of `ModuleType`. So a class derived from that must have no `forward` or call operator
/// of its own.
template <class X, class... Arguments>
constexpr bool calls_own_forward() {
  if constexpr (!DerivesFromModule<X> || sizeof...(Arguments) > 4) {
    return true;
  } else if constexpr (std::is_same_v<X, typename X::ModuleType>) {
    return true;
  } else if constexpr (is_frozen<X>) {
    return detail::calls_own_forward<typename X::Thawed>();
  } else {
    return std::is_base_of_v<typename X::ModuleType, X> && InheritsCall<X> &&
           std::is_same_v<decltype(detail::forward_pointer<X, Arguments...>()),
                          decltype(detail::forward_pointer<typename X::ModuleType, Arguments...>())> &&
           detail::calls_own_forward<X, Invalid, Arguments...>();
  }
}

template <class X, class Owner>
constexpr auto survey();

template <class X, class Found>
constexpr auto survey_members(List<> /*none*/) {
  return std::type_identity<Found>{};
}
template <class X, class Found, class First, class... Rest>
constexpr auto survey_members(List<First, Rest...> /*members*/) {
  using Next = typename decltype(survey<First, X>())::type;
  if constexpr (std::is_same_v<Next, Invalid>) {
    return std::type_identity<Invalid>{};
  } else if constexpr (mixes_precision<Found, Next>) {
    return std::type_identity<decltype(reject<mistake::MixedPrecision<in_module<X>, given_type<First>>>())>{};
  } else {
    return detail::survey_members<X, CommonElement<Found, Next>>(List<Rest...>{});
  }
}

/// Checks a part of a model, and finds its number type: void if it has no tensors, `Invalid` after a mistake.
template <class X, class Owner>
constexpr auto survey() {
  if constexpr (ModelTensor<X>) {
    return std::type_identity<std::conditional_t<X::size() == 0, Invalid, typename X::value_type>>{};
  } else if constexpr (!(Listed<X> || DerivesFromModule<X> || Array<X> || Tuple<X> || std::is_empty_v<X>)) {
    return std::type_identity<decltype(reject<mistake::RunTimeMember<in_module<Owner>, given_type<X>>>())>{};
  } else if constexpr (!detail::calls_own_forward<X>()) {
    return std::type_identity<decltype(constgrad::reject<mistake::DerivedForward<in_module<X>>>())>{};
  } else if constexpr (!std::is_empty_v<X> && !lists_all_members<X, detail::length(member_types<X>())>()) {
    return std::type_identity<decltype(reject<mistake::UnlistedMember<in_module<X>>>())>{};
  } else {
    return detail::survey_members<X, void>(member_types<X>());
  }
}

}  // namespace detail

/// float or double; void for a model without tensors.
template <Model M>
using NumberOf = typename decltype(detail::survey<M, M>())::type;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
