// Checks, while a module is traced, that the masks and the dropout key that it was given take effect.
#pragma once

#include <cstddef>
#include <utility>

#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/tape.hpp"
#include "constgrad/ops/audited_tape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// An argument that an `Audit` follows.
template <class X>
concept Audited = is_key<X> || IsCausal<X> || requires { typename X::Untagged; };

/// What a `Watch` knows a mask by. Other arguments, and masks made of constants, are not watched.
template <class X>
constexpr std::size_t watched_slot([[maybe_unused]] const X& x) {
  if constexpr (IsCausal<X>) {
    return MaskWatch::causal;
  } else if constexpr (Traced<X> && requires { typename X::Untagged; }) {
    return x.tape() != nullptr ? x.source().slot : MaskWatch::nothing;
  } else {
    return MaskWatch::nothing;
  }
}

/// Called by each attention, with all that it was given.
constexpr void note_attention(AuditedTape& tape, const auto&... extras) {
  ++tape.attentions;
  for (Watch* watch = tape.watches; watch != nullptr; watch = watch->outer) {
    bool& passed_on = static_cast<MaskWatch*>(watch)->passed_on;
    passed_on = (passed_on || ... || (watch->slot == detail::watched_slot(extras)));
  }
}

/// Lives as long as one call of a module, and then notes a neglect if
/// - the module had a key, and dropout inside it ran without one; or
/// - attention ran inside it, and nothing used one of its masks.
///
/// A layer hands all its masks to each of its sublayers, which pick theirs. So in a nested call it is enough for a
/// mask to reach an attention, and only the outermost call that has it must see it used.
template <class... X>
class Audit {
 public:
  constexpr explicit Audit(const X&... x)
      : tape_(detail::audited(detail::first_tape(x...))), watches_{MaskWatch{{detail::watched_slot(x)}}...} {
    if (tape_ == nullptr) return;
    attentions_ = tape_->attentions;
    keyless_dropouts_ = tape_->usage.keyless_dropouts;
    for (Watch& watch : watches_) watch.outer = std::exchange(tape_->watches, &watch);
  }

  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;

  constexpr ~Audit() {
    if (tape_ == nullptr) return;
    tape_->watches = watches_[0].outer;
    if ((is_key<X> || ...) && tape_->usage.keyless_dropouts > keyless_dropouts_) tape_->note(Neglect::forgotten_key);
    if (tape_->attentions == attentions_) return;
    for (const MaskWatch& watch : watches_) {
      if (watch.slot != MaskWatch::nothing && !watch.read && !(watch.passed_on && is_watched_outside(watch.slot)))
        tape_->note(Neglect::unused_mask);
    }
  }

 private:
  [[nodiscard]] constexpr bool is_watched_outside(std::size_t slot) const {
    const Watch* watch = tape_->watches;
    while (watch != nullptr && watch->slot != slot) watch = watch->outer;
    return watch != nullptr;
  }

  AuditedTape* tape_;
  MaskWatch watches_[sizeof...(X)];
  std::size_t attentions_ = 0;
  std::size_t keyless_dropouts_ = 0;
};

/// Most calls have nothing to audit.
template <class... X>
  requires(!(Audited<X> || ...))
class Audit<X...> {
 public:
  constexpr explicit Audit(const X&... /*x*/) {}
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
