// A tape that also notes what became of the dropout key and the masks that a function was given.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/expr/operand.hpp"
#include "constgrad/expr/tape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The elements of a dropout key. No other tensor has a use for this type, so a key cannot pass for data.
using KeyWord = char32_t;

template <class X>
inline constexpr bool is_key = std::is_same_v<WithoutProbe<ElementOf<X>>, KeyWord>;

template <class Op, class... Elements>
  requires((std::is_same_v<Elements, KeyWord> || ...) && !traits_of<Op>.takes_key)
struct Refusal<Op, Elements...> {
  using type = mistake::KeyArithmetic<given_type<Op>>;
};

/// The causal mask, which has no numbers and so no slot.
template <class X>
concept IsCausal = X::is_causal;

/// Every watch on a tape is one of these.
struct MaskWatch : Watch {
  static constexpr std::size_t causal = ~std::size_t{0};  // Stands for the slot of the mask that has none.
  static constexpr std::size_t nothing = causal - 1;

  bool passed_on = false;  // It reached an attention layer, although it describes something else.
};

/// An argument that had no effect.
enum class Neglect : unsigned char { none, forgotten_key, unused_mask };

struct Usage {
  std::size_t keyed_dropouts = 0;
  std::size_t keyless_dropouts = 0;  // Layers with dropout that ran without a key.
  Neglect neglect = Neglect::none;   // The first.
};

/// Every function is traced on one of these.
struct AuditedTape : Tape {
  Usage usage;
  std::size_t attentions = 0;
  bool key_is_optional = false;  // The library added the key to the arguments, and the function did not take it.

  constexpr void note(Neglect neglect) {
    detail::explain_mistake(neglect != Neglect::none);
    if (usage.neglect == Neglect::none) usage.neglect = neglect;
  }
};

constexpr AuditedTape* audited(Tape* tape) { return static_cast<AuditedTape*>(tape); }

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
