// Dropout whose randomness is an argument.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "constgrad/core/input_error.hpp"
#include "constgrad/core/random.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/kernels/dropout.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// The random state of one forward pass. The default key, all zeros, turns dropout off.
using DropoutKey = Tensor<detail::KeyWord, 2>;

/// A fresh key, which is never the one that turns dropout off.
constexpr DropoutKey dropout_key(Random& random) {
  const std::uint64_t bits = random.next();
  return {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32U) | 1U};
}

namespace op {

/// The mask is a function of the key, the stream and the position, so backward makes it again instead of storing it.
struct Dropout {
  static constexpr std::string_view name = "dropout";
  static constexpr OpTraits traits{
      .reads_result = false, .writes_once = true, .unread_operands = 1, .addends = 1, .takes_key = true};

  template <class S>
  static constexpr S shape(S /*x*/, Shape<2> /*key*/, Shape<> /*probability*/, Shape<> /*stream*/) {
    return {};
  }

  template <class Y>
  static constexpr void forward(Y y, auto x, auto key, auto probability, auto stream) {
    drop<Write::store, Y::size()>(y.data(), x.data(), {key.data(), probability[0], stream[0]});
  }
  template <class Y, class Sink>
  static constexpr void backward(Y dy, Y /*y*/, auto /*x*/, auto key, auto probability, auto stream, Sink dx,
                                 auto... /*none*/) {
    drop<Sink::mode, Y::size()>(dx.data(), dy.data(), {key.data(), probability[0], stream[0]});
  }

 private:
  template <Write Mode, std::size_t Count, class T>
  CONSTGRAD_INLINE static constexpr void drop(T* y, const T* x, kernels::DropoutMask<T> mask) {
    kernels::for_each_pack<T, Count>(
        [&](auto lanes, std::size_t i) { kernels::write<Mode>(lanes, y + i, mask.applied(lanes.load(x + i), i)); });
  }
};

/// Another key for each stream. Its words have 24 bits, since a step's result is stored as real numbers. The key that
/// drops nothing stays as it is.
struct DerivedKey {
  static constexpr std::string_view name = "derived_key";
  static constexpr OpTraits traits{.differentiable = false, .accepts_integers = true, .takes_key = true};

  static constexpr auto shape(auto key, Shape<> /*stream*/) { return key; }

  template <class Y>
  static constexpr void forward(Y y, auto key, auto stream) {
    const std::uint64_t mixed = kernels::mixed_key(key.data(), stream[0]);
    y[0] = static_cast<typename Y::value_type>(mixed % (1U << 24U));
    y[1] = static_cast<typename Y::value_type>(mixed >> 40U);
  }
};

}  // namespace op

namespace detail {

/// Counts one use of a key in a traced function, and tells it from the others.
template <class... X>
constexpr std::size_t dropout_stream(const X&... x) {
  Tape* const tape = detail::first_tape(x...);
  if (tape == nullptr) return 0;
  ++tape->size.keyed_dropouts;
  return tape->size.steps;
}

/// Counts a layer that would have dropped something, had it been given a key.
constexpr void note_keyless_dropout(const auto&... x) {
  if (Tape* const tape = detail::first_tape(x...)) ++tape->size.keyless_dropouts;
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
  return constgrad::apply<op::Dropout>(x, key, detail::checked_probability(probability),
                                       detail::dropout_stream(x, key));
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
