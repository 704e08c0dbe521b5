// Dropout whose randomness is an argument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "constgrad/core/input_error.hpp"
#include "constgrad/core/random.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/graph/resize.hpp"
#include "constgrad/kernels/dropout.hpp"
#include "constgrad/ops/audited_tape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// The random state of one forward pass. The default key, all zeros, turns dropout off.
using DropoutKey = Tensor<detail::KeyWord, 2>;

/// A fresh key, which is never the one that turns dropout off.
constexpr DropoutKey dropout_key(Random& random) {
  const std::uint64_t bits = random.next();
  return {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32U) | 1U};
}

namespace op {

/// The mask is a function of the key, the use and the position in the whole batch. So backward makes it again instead
/// of storing it, and tiles do not change it.
template <detail::RowSplit Split = detail::RowSplit{}>
struct Dropout {
  static constexpr std::string_view name = "dropout";
  static constexpr OpTraits traits{.reads_result = false,
                                   .writes_once = true,
                                   .unread_operands = operands(0),
                                   .addends = operands(0),
                                   .takes_key = true};
  static constexpr bool takes_room = true;

  template <detail::TileCut, detail::RowSplit Rows>
  using InTile = Dropout<Rows>;

  template <class S>
  static constexpr S shape(S /*x*/, Shape<2> /*key*/, Shape<> /*probability*/, Shape<> /*use*/) {
    return {};
  }

  template <class S>
  static constexpr Axes axes(S /*x*/, auto... /*others*/) {
    return Axes::leading(S::rank);
  }

  template <class Y>
  static constexpr void forward(Y y, auto room, auto x, auto key, auto probability, auto use) {
    drop<Write::store, Y::size()>(y.data(), x.data(), room.window, {key.data(), probability[0], use[0]});
  }

  template <class Y, class Sink>
  static constexpr void backward(Y dy, Y /*y*/, auto room, auto /*x*/, auto key, auto probability, auto use, Sink dx,
                                 auto... /*none*/) {
    drop<Sink::mode, Y::size()>(dx.data(), dy.data(), room.window, {key.data(), probability[0], use[0]});
  }

 private:
  template <Write Mode, std::size_t Count, class T>
  CONSTGRAD_INLINE static constexpr void drop(T* y, const T* x, const detail::RowWindow* window,
                                              kernels::DropoutMask<T> mask) {
    constexpr detail::RowSplit split = Split;
    constexpr std::size_t run = split.run(Count);
    for (std::size_t start = 0; start < Count; start += run) {
      const std::size_t position = split.in_batch(window, start);
      kernels::for_each_pack<T, run>([&](auto lanes, std::size_t i) {
        kernels::write<Mode>(lanes, y + start + i, mask.applied(lanes.load(x + start + i), position + i));
      });
    }
  }
};

/// A key for each step of one scan: [Steps, 2]. Their words have 24 bits, since a result is stored as real numbers. The
/// key that drops nothing stays as it is.
template <std::size_t Steps>
struct StepKeys {
  static constexpr std::string_view name = "step_keys";
  static constexpr OpTraits traits{.differentiable = false, .accepts_integers = true, .takes_key = true};

  static constexpr Shape<Steps, 2> shape(Shape<2> /*key*/, Shape<> /*use*/) { return {}; }

  template <class Y>
  static constexpr void forward(Y y, auto key, auto use) {
    Random random{kernels::mixed_key(key.data(), use[0])};
    const bool drops = random.state != 0;
    for (std::size_t t = 0; t < Steps; ++t) {
      const std::uint64_t bits = drops ? random.next() | 1U : 0;
      y(t, 0) = static_cast<typename Y::value_type>(bits % (1U << 24U));
      y(t, 1) = static_cast<typename Y::value_type>(bits >> 40U);
    }
  }
};

}  // namespace op

namespace detail {

/// A number that tells one use of a key from the others in a traced function. Dead code does not change it.
constexpr Value<int> next_use(Tape* tape) {
  return tape == nullptr ? Value<int>(0) : Value<int>(Source{tape, tape->add_serial()});
}

/// The same for a dropout, which is also counted. On data there is only one.
template <class... X>
constexpr auto dropout_use([[maybe_unused]] const X&... x) {
  if constexpr ((Traced<X> || ...)) {
    Tape* const tape = detail::first_tape(x...);
    if (tape != nullptr) ++detail::audited(tape)->usage.keyed_dropouts;
    return detail::next_use(tape);
  } else {
    return 0;
  }
}

/// Counts a layer that would have dropped something, had it been given a key.
constexpr void note_keyless_dropout(const auto&... x) {
  if (Tape* const tape = detail::first_tape(x...)) ++detail::audited(tape)->usage.keyless_dropouts;
}

constexpr double checked_probability(double probability) {
  if (!(probability >= 0 && probability <= 1)) reject_input("constgrad: a dropout probability is outside 0 to 1");
  return probability;
}

}  // namespace detail

/// Zeroes each element with the given probability, and scales the rest to keep the mean. Each call in a traced function
/// draws its own mask from the one key.
template <TensorLike X, TensorLike Key>
constexpr auto dropout(const X& x, double probability, const Key& key) {
  return constgrad::apply<op::Dropout<>>(x, key, detail::checked_probability(probability), detail::dropout_use(x, key));
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
