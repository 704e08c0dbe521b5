// Modules applied one after another.
#pragma once

#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <cstddef>
#include <tuple>

#include "constgrad/nn/module.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

namespace detail {

template <class Part>
struct Drops {
  static constexpr bool value = requires { requires Part::dropout_percent != 0; };
};

template <class Part>
struct Attends {
  static constexpr bool value = requires { Part::attends; };
};

/// Whether a part, or any part inside it, passes a test.
template <template <class> class Test, class Part>
constexpr bool holds_part() {
  return Test<Part>::value || []<class... Members>(List<Members...>) {
    return (detail::holds_part<Test, Members>() || ...);
  }(detail::member_types<Part>());
}

/// Whether a layer that cannot take all the further arguments would miss this one.
template <class Part, class X, class Extra>
constexpr bool would_miss() {
  if constexpr (is_key<Extra> || std::is_same_v<Extra, Invalid>) {
    return false;
  } else {
    return (Audited<Extra> && detail::holds_part<Attends, Part>()) || Forwards<Part, X, Extra>;
  }
}

}  // namespace detail

/// Parameters are named by position, as in `nn.Sequential`. Further arguments go to the layers that take them all. One
/// that no layer takes is a mistake, unless it is a dropout key.
template <AnyModule... Parts>
struct Sequential : Module<Sequential<Parts...>> {
  static constexpr bool layers_are_members = true;
  template <std::size_t Position>
  using LayerAt = std::tuple_element_t<Position, std::tuple<Parts...>>;

  boost::hana::basic_tuple<Parts...> layers;

  template <std::size_t Position>
  constexpr auto& layer() {
    return boost::hana::at_c<Position>(layers);
  }
  template <std::size_t Position>
  [[nodiscard]] constexpr const auto& layer() const {
    return boost::hana::at_c<Position>(layers);
  }

  /// Applies the layers from `Position` on. `Taken` says whether an earlier one took the further arguments.
  template <std::size_t Position = 0, bool Taken = false, class X, class... Extras>
  [[nodiscard]] constexpr auto forward([[maybe_unused]] const X& x, [[maybe_unused]] const Extras&... extras) const {
    if constexpr (Position == sizeof...(Parts) && !Taken && !(detail::is_key<Extras> && ...)) {
      return constgrad::reject<mistake::UntakenArgument<given_type<Extras>...>, X>();
    } else if constexpr (Position == sizeof...(Parts)) {
      return x;
    } else if constexpr (!takes_width<LayerAt<Position>, X>()) {
      using At = constgrad::layer<Position>;
      using Expected = expected<LayerAt<Position>::input_width>;
      using Given = given<detail::width_of<X>>;
      return reject<std::conditional_t<Position == 0, mistake::InputWidth<At, Expected, Given>,
                                       mistake::NeighbouringLayers<At, Expected, Given>>,
                    X>();
    } else if constexpr (sizeof...(Extras) > 0 && detail::Forwards<LayerAt<Position>, X, Extras...>) {
      constexpr bool taken = Taken || !requires { LayerAt<Position>::uses_only_key; };
      return forward<Position + 1, taken>(layer<Position>()(x, extras...), extras...);
    } else if constexpr ((detail::is_key<Extras> || ...) && detail::holds_part<detail::Drops, LayerAt<Position>>()) {
      return reject<mistake::UnreachedDropout<constgrad::layer<Position>, given_type<LayerAt<Position>>>, X>();
    } else if constexpr ((detail::would_miss<LayerAt<Position>, X, Extras>() || ...)) {
      return constgrad::reject<mistake::UntakenArgument<constgrad::layer<Position>, given_type<Extras>...>, X>();
    } else {
      return forward<Position + 1, Taken>(layer<Position>()(x), extras...);
    }
  }

 private:
  /// A layer that states its `input_width` is checked here, where its position is known.
  template <class Part, class X>
  static constexpr bool takes_width() {
    if constexpr (requires { Part::input_width; }) return Part::input_width == detail::width_of<X>;
    return true;
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
