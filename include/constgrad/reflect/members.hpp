// The parts of a model, as Boost.Hana shows them.
#pragma once

#include <array>
#include <boost/hana/accessors.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/concept/sequence.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/define_struct.hpp>
#include <boost/hana/ext/std/tuple.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/tree.hpp"
#include "constgrad/reflect/parameter.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

namespace detail {

namespace hana = boost::hana;

template <class X>
concept ModelTensor = requires(const X& x) { x.storage(); } && Traced<X>;

template <class X>
inline constexpr bool is_frozen = requires { typename X::Thawed; };

template <class X>
struct Thaw {
  using type = X;
};

template <class X>
  requires is_frozen<X>
struct Thaw<X> : Thaw<typename X::Thawed> {};

/// The type whose members `X` has.
template <class X>
using Thawed = typename Thaw<X>::type;

template <class X>
inline constexpr bool is_std_array = false;

template <class X, std::size_t Count>
inline constexpr bool is_std_array<std::array<X, Count>> = true;

template <class X>
concept Array = is_std_array<Thawed<X>>;

/// How often a part holds the members that `member_types` lists.
template <class X>
inline constexpr std::size_t repeats = 1;

template <Array X>
inline constexpr std::size_t repeats<X> = std::tuple_size_v<Thawed<X>>;

/// Spares the compiler from asking Hana about each expression and tensor.
template <class X>
concept MayHaveMembers = std::is_class_v<X> && !Traced<X> && !Data<X>;

/// Its members have names, from `BOOST_HANA_DEFINE_STRUCT` or `BOOST_HANA_ADAPT_STRUCT`.
template <class X>
concept Listed = MayHaveMembers<X> && hana::Struct<Thawed<X>>::value;

/// A `std::tuple` or a Hana tuple. Its members are named by position.
template <class X>
concept Tuple = MayHaveMembers<X> && hana::Sequence<Thawed<X>>::value;

template <class X>
concept DerivesFromModule = requires { typename X::ModuleType; };

/// A module with a tuple `layers`, whose members count as its own.
template <class X>
concept Numbered = DerivesFromModule<X> && !Listed<X> && requires { X::layers_are_members; };

/// One step of a name such as `blocks.3.weight`: a member's name or, without one, a position.
struct Label {
  const char* name = "";
  std::size_t position = 0;
  bool is_suffix = false;  // The position follows the next label, as in `weight_ih_l0`.
};

/// Calls `visit(label, member)` for each direct member.
template <class X, class Visit>
CONSTGRAD_INLINE constexpr void for_each_member([[maybe_unused]] X& x, [[maybe_unused]] Visit visit) {
  using Type = std::remove_const_t<X>;
  if constexpr (Array<Type>) {
    for (std::size_t position = 0; position < repeats<Type>; ++position) visit(Label{"", position}, x[position]);
  } else if constexpr (Listed<Type>) {
    hana::unpack(hana::accessors<Thawed<Type>>(), [&](auto... member) CONSTGRAD_LAMBDA {
      (visit(Label{hana::first(member).c_str()}, hana::second(member)(x)), ...);
    });
  } else if constexpr (Numbered<Type> || Tuple<Type>) {
    const auto in_order = [&](auto&... member) CONSTGRAD_LAMBDA {
      [[maybe_unused]] constexpr bool suffixed = requires { Type::names_layers_by_suffix; };
      [[maybe_unused]] std::size_t position = 0;
      (visit(Label{"", position++, suffixed}, member), ...);
    };
    if constexpr (Numbered<Type>) {
      hana::unpack(x.layers, in_order);
    } else {
      hana::unpack(static_cast<std::conditional_t<std::is_const_v<X>, const Thawed<Type>, Thawed<Type>>&>(x), in_order);
    }
  }
}

struct TypesOfItems {
  template <class... Items>
  constexpr List<Items...> operator()(const Items&... /*items*/) const {
    return {};
  }
};

template <class X>
struct TypesOfMembers {
  template <class... Members>
  constexpr auto operator()(Members... /*members*/) const {
    return List<std::remove_cvref_t<decltype(hana::second(std::declval<Members&>())(std::declval<X&>()))>...>{};
  }
};

template <class X>
constexpr auto member_types() {
  if constexpr (Array<X>) {
    return List<typename X::value_type>{};
  } else if constexpr (Listed<X>) {
    return decltype(hana::unpack(hana::accessors<Thawed<X>>(), TypesOfMembers<X>{})){};
  } else if constexpr (Numbered<X>) {
    return decltype(hana::unpack(std::declval<X&>().layers, TypesOfItems{})){};
  } else if constexpr (Tuple<X>) {
    return decltype(hana::unpack(std::declval<Thawed<X>&>(), TypesOfItems{})){};
  } else {
    return List<>{};
  }
}

template <class... Members>
constexpr std::size_t length(List<Members...> /*list*/) {
  return sizeof...(Members);
}

template <class X>
concept OwnsParameters =
    ModelTensor<X> || DerivesFromModule<X> || Listed<X> || (Array<X> && std::is_class_v<typename X::value_type>);

/// A tuple counts as a model by its first member. The others are checked with the rest of the model.
template <class First, class... Rest>
constexpr bool starts_with_model(List<First, Rest...> /*members*/) {
  return OwnsParameters<First> || Tuple<First>;
}

constexpr bool starts_with_model(List<> /*none*/) { return false; }

}  // namespace detail

/// Something that owns parameters: a module, a Hana struct, a `std::array` or tuple of models, or one `Parameter`.
template <class X>
concept Model = detail::OwnsParameters<X> || (detail::Tuple<X> && detail::starts_with_model(detail::member_types<X>()));

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
