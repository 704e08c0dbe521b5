// The parts of a model, and the check that it has no others.
#pragma once

#include <array>
#include <boost/hana/accessors.hpp>
#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/define_struct.hpp>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/mistakes.hpp"
#include "constgrad/expr/parameter.hpp"
#include "constgrad/expr/tree.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

namespace hana = boost::hana;

template <class X>
concept ModelTensor = requires(const X& x) { x.storage(); } && Traced<X>;

template <class X>
inline constexpr bool is_array = false;
template <class X, std::size_t Count>
inline constexpr bool is_array<std::array<X, Count>> = true;

/// How often a part holds the members that `member_types` lists.
template <class X>
inline constexpr std::size_t repeats = 1;
template <class X, std::size_t Count>
inline constexpr std::size_t repeats<std::array<X, Count>> = Count;

template <class X>
inline constexpr bool is_frozen = requires { typename X::Thawed; };

template <class X>
  requires is_frozen<X>
inline constexpr bool is_array<X> = is_array<typename X::Thawed>;
template <class X>
  requires is_frozen<X>
inline constexpr std::size_t repeats<X> = repeats<typename X::Thawed>;

template <class X>
concept Listed = requires { typename X::hana_accessors_impl; };

/// Has a Hana tuple `layers`, whose items are named by position.
template <class X>
concept Numbered = requires { typename X::Layers; } && !Listed<X>;

template <class X>
concept DerivesFromModule = requires { typename X::ModuleType; };

/// One step of a name such as `blocks.3.weight`: a member's name or, without one, a position.
struct Label {
  const char* name = "";
  std::size_t position = 0;
  bool is_suffix = false;  // The position follows the next label, as in `weight_ih_l0`.
};

/// A tuple of each member's name and accessor. Both are types without state.
template <class X>
using Accessors = decltype(hana::accessors_impl<X>::apply());

template <class X, class Visit, class... Name, class... Access>
CONSTGRAD_INLINE constexpr void visit_listed(X& x, Visit& visit,
                                             hana::tuple<hana::pair<Name, Access>...>* /*members*/) {
  (visit(Label{Name::c_str()}, Access{}(x)), ...);
}

template <class X, class Visit, std::size_t... Position>
CONSTGRAD_INLINE constexpr void visit_numbered([[maybe_unused]] X& x, [[maybe_unused]] Visit& visit,
                                               std::index_sequence<Position...> /*positions*/) {
  [[maybe_unused]] constexpr bool suffixed = requires { X::names_layers_by_suffix; };
  (visit(Label{"", Position, suffixed}, hana::at_c<Position>(x.layers)), ...);
}

template <class... Members>
constexpr std::size_t length(List<Members...> /*list*/) {
  return sizeof...(Members);
}

/// Calls `visit(label, member)` for each direct member.
template <class X, class Visit>
CONSTGRAD_INLINE constexpr void for_each_member([[maybe_unused]] X& x, [[maybe_unused]] Visit visit) {
  using Type = std::remove_const_t<X>;
  if constexpr (is_array<Type>) {
    for (std::size_t position = 0; position < repeats<Type>; ++position) visit(Label{"", position}, x[position]);
  } else if constexpr (Listed<Type>) {
    detail::visit_listed(x, visit, static_cast<Accessors<Type>*>(nullptr));
  } else if constexpr (Numbered<Type>) {
    detail::visit_numbered(x, visit, std::make_index_sequence<detail::length(typename Type::Layers{})>{});
  }
}

template <class X, class... Name, class... Access>
List<std::remove_cvref_t<decltype(Access{}(std::declval<X&>()))>...> listed_types(
    hana::tuple<hana::pair<Name, Access>...>);

template <class X>
constexpr auto member_types() {
  if constexpr (is_array<X>) {
    return List<typename X::value_type>{};
  } else if constexpr (Listed<X>) {
    return decltype(detail::listed_types<X>(std::declval<Accessors<X>>())){};
  } else if constexpr (Numbered<X>) {
    return typename X::Layers{};
  } else {
    return List<>{};
  }
}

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
  if constexpr (is_array<X>) {
    return true;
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
  } else if constexpr (!(Listed<X> || DerivesFromModule<X> || is_array<X> || std::is_empty_v<X>)) {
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

/// Something that owns parameters: a module, a Hana struct or `std::array` of models, or a single `Parameter`.
template <class X>
concept Model = detail::ModelTensor<X> || detail::Listed<X> || detail::DerivesFromModule<X> ||
                (detail::is_array<X> && std::is_class_v<typename X::value_type>);

/// float or double; void for a model without tensors.
template <Model M>
using NumberOf = typename decltype(detail::survey<M, M>())::type;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
