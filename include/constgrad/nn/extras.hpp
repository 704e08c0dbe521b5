// The optional arguments of attention and transformer layers. They may come in any order.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/nn/module.hpp"
#include "constgrad/ops/dropout.hpp"
#include "constgrad/ops/piecewise.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// A position sees itself and earlier ones. It is a module without parameters, so that it can be an argument.
struct Causal : Module<Causal> {
  using tag = Causal;
  static constexpr bool is_causal = true;
};
inline constexpr Causal causal;

namespace tag {
struct Padding {};
struct Segments {};
struct MemoryPadding {};
struct MemorySegments {};
struct Decoding {};
struct Key {};
struct Nothing {
  using tag = Nothing;
};
}  // namespace tag

namespace detail {

template <class Tag, class X>
constexpr auto tagged(const X& x) {
  if constexpr (Traced<X>) {
    return Tagged<Tag, decltype(constgrad::named(x))>{constgrad::named(x)};
  } else if constexpr (Data<X>) {
    return Tagged<Tag, X>{x};
  } else {
    return x;
  }
}

}  // namespace detail

/// [..., Length], true or nonzero at the positions that nothing attends to: PyTorch's key padding mask.
constexpr auto padding(const TensorLike auto& mask) { return detail::tagged<tag::Padding>(mask); }
/// [..., Length], for several sequences packed into one: a position sees those with its own id.
constexpr auto segments(const TensorLike auto& ids) { return detail::tagged<tag::Segments>(ids); }
/// The same two for the other sequence in cross-attention.
constexpr auto memory_padding(const TensorLike auto& mask) { return detail::tagged<tag::MemoryPadding>(mask); }
constexpr auto memory_segments(const TensorLike auto& ids) { return detail::tagged<tag::MemorySegments>(ids); }

namespace detail {

template <class X>
constexpr auto tag_of() {
  if constexpr (requires { typename X::tag; }) {
    return std::type_identity<typename X::tag>{};
  } else {
    return std::type_identity<std::conditional_t<is_key<X>, tag::Key, void>>{};
  }
}
template <class X>
using TagOf = typename decltype(tag_of<X>())::type;

template <class X>
concept Extra = !std::is_void_v<TagOf<X>>;

template <class Tag, class... Extras>
inline constexpr bool has_extra = (std::is_same_v<TagOf<Extras>, Tag> || ...);

/// Checks that all are extras, and that none would hide another. Returns `Invalid`, or true.
template <class Sequence, class First = tag::Nothing, class... Rest>
constexpr auto checked_extras() {
  using Tag = TagOf<First>;
  if constexpr (!Extra<First>) {
    return constgrad::reject<mistake::Extras<given_type<First>>, Sequence, First>();
  } else if constexpr (has_extra<Tag, Rest...> && !std::is_same_v<Tag, Causal> && !std::is_same_v<Tag, tag::Nothing>) {
    return constgrad::reject<mistake::RepeatedExtra<given_type<Tag>>, Sequence>();
  } else if constexpr (sizeof...(Rest) > 0) {
    return detail::checked_extras<Sequence, Rest...>();
  } else {
    return true;
  }
}

/// Checks that the masks with this tag have the shape `Positions`. Returns `Invalid`, or true.
template <class Sequence, class Positions, class Tag, class First = tag::Nothing, class... Rest>
constexpr auto checked_mask() {
  if constexpr (std::is_same_v<TagOf<First>, Tag> && !std::is_same_v<ShapeOf<First>, Positions>) {
    return constgrad::reject<
        mistake::MaskShape<typename Positions::template as<expected>, typename ShapeOf<First>::template as<given>>,
        Sequence>();
  } else if constexpr (sizeof...(Rest) > 0) {
    return detail::checked_mask<Sequence, Positions, Tag, Rest...>();
  } else {
    return true;
  }
}

/// The extra with this tag, or else 0.
template <class Tag>
constexpr int extra() {
  return 0;
}
template <class Tag, class First, class... Rest>
constexpr auto extra([[maybe_unused]] const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (!std::is_same_v<TagOf<First>, Tag>) {
    return detail::extra<Tag>(rest...);
  } else if constexpr (requires { typename First::Untagged; }) {
    return typename First::Untagged(static_cast<const typename First::Untagged&>(first));
  } else {
    return first;
  }
}

/// An extra of an encoder-decoder model as its encoder sees it: the memory's masks are its own, and the target's are
/// not.
template <class X>
constexpr auto for_source([[maybe_unused]] const X& given) {
  using Tag = TagOf<X>;
  if constexpr (std::is_same_v<Tag, tag::MemoryPadding>) {
    return constgrad::padding(detail::extra<Tag>(given));
  } else if constexpr (std::is_same_v<Tag, tag::MemorySegments>) {
    return constgrad::segments(detail::extra<Tag>(given));
  } else if constexpr (std::is_same_v<Tag, tag::Key> || std::is_void_v<Tag>) {
    return given;
  } else {
    return tag::Nothing{};
  }
}

/// Dropout, if the extras hold a key.
template <unsigned Percent, class X, class... Extras>
constexpr auto dropped(const X& x, [[maybe_unused]] const Extras&... extras) {
  if constexpr (Percent > 0 && has_extra<tag::Key, Extras...>) {
    return constgrad::dropout(x, Percent / 100.0, detail::extra<tag::Key>(extras...));
  } else {
    if (Percent > 0) detail::note_keyless_dropout(x);
    return x;
  }
}

/// An extra, unless it has this tag.
template <class Tag, class X>
constexpr auto unless([[maybe_unused]] const X& given) {
  if constexpr (std::is_same_v<TagOf<X>, Tag>) {
    return tag::Nothing{};
  } else {
    return given;
  }
}

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
