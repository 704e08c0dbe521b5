// Seeded initial weights. A seed gives the same bits on every platform, and in constant evaluation.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "constgrad/core/random.hpp"
#include "constgrad/kernels/normal.hpp"
#include "constgrad/reflect/members.hpp"
#include "constgrad/reflect/traversal.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// A scheme gives the ranges of weights and biases from a layer's numbers of inputs and outputs.
namespace init {

template <Real T>
struct Range {
  T low;
  T high;
};

/// +-sqrt(numerator / count)
template <Real T>
constexpr Range<T> within_root(int numerator, std::size_t count) {
  const T bound = simd::exact_sqrt(simd::hidden(static_cast<T>(numerator) / simd::hidden(simd::Pack<T, 1>(count))).raw);
  return {-bound, bound};
}

/// Weights and biases in +-1 / sqrt(inputs).
struct PyTorch {
  template <Real T>
  [[nodiscard]] constexpr Range<T> weight(std::size_t inputs, std::size_t /*outputs*/) const {
    return within_root<T>(1, inputs);
  }
  template <Real T>
  [[nodiscard]] constexpr Range<T> bias(std::size_t inputs) const {
    return within_root<T>(1, inputs);
  }
};

/// Weights and biases in [low, high].
struct Uniform {
  double low = -1;
  double high = 1;
  template <Real T>
  [[nodiscard]] constexpr Range<T> weight(std::size_t inputs, std::size_t /*outputs*/) const {
    return bias<T>(inputs);
  }
  template <Real T>
  [[nodiscard]] constexpr Range<T> bias(std::size_t /*inputs*/) const {
    return {static_cast<T>(low), static_cast<T>(high)};
  }
};

struct ZeroBias {
  template <Real T>
  [[nodiscard]] constexpr Range<T> bias(std::size_t /*inputs*/) const {
    return {0, 0};
  }
};

/// Weights in +-sqrt(6 / (inputs + outputs)), for tanh.
struct Xavier : ZeroBias {
  template <Real T>
  [[nodiscard]] constexpr Range<T> weight(std::size_t inputs, std::size_t outputs) const {
    return within_root<T>(6, inputs + outputs);
  }
};

/// Weights in +-sqrt(6 / inputs), for ReLU.
struct Kaiming : ZeroBias {
  template <Real T>
  [[nodiscard]] constexpr Range<T> weight(std::size_t inputs, std::size_t /*outputs*/) const {
    return within_root<T>(6, inputs);
  }
};

template <class S>
concept Scheme = requires(const S& scheme) {
  scheme.template weight<float>(1, 1);
  scheme.template bias<float>(1);
};

}  // namespace init

namespace detail {

template <class X>
concept IsParameter = ModelTensor<X> && !requires { X::is_buffer; };

/// Fills a parameter with negative zeros. They count as zeros where `reset_parameters` sets only some elements, and
/// show afterwards whether it set any.
template <class P, class T = typename P::value_type>
constexpr void mark_unset(P& parameter) {
  const auto mark = std::bit_cast<T>(simd::hidden_bits(simd::Pack<T, 1>::sign_bit));
  for (T& element : parameter.storage()) element = mark;
}

template <class P, class T = typename P::value_type>
constexpr bool is_unset(const P& parameter) {
  for (const T element : parameter.storage()) {  // NOLINT(readability-use-anyofallof): <algorithm> is slow to compile.
    if (simd::hidden_bits(std::bit_cast<simd::Word<T>>(element)) != simd::Pack<T, 1>::sign_bit) return false;
  }
  return true;
}

// A member named `reset_parameters`, with any signature, makes the name ambiguous here.
struct HasReset {
  int reset_parameters;
};

template <class X>
struct ResetClash : X, HasReset {};

template <class X>
concept NamesReset = !std::is_final_v<X> && !requires { &ResetClash<X>::reset_parameters; };

}  // namespace detail

/// What a module's optional `reset_parameters(initializer)` is given. Its submodules are initialised by then.
template <init::Scheme Scheme>
struct Initializer {
  Random random;
  Scheme scheme;

  constexpr Initializer(Random start, Scheme chosen) : random(start), scheme(chosen) {}
  Initializer(const Initializer&) = delete;  // A copy would repeat the numbers of the next layer.
  Initializer& operator=(const Initializer&) = delete;

  /// Draws in row-major order, so the numbers do not depend on the layout.
  template <detail::ModelTensor P>
  constexpr void uniform(P& parameter, init::Range<typename P::value_type> range) {
    using T = typename P::value_type;
    // The product is hidden so that no compiler fuses it with the sum.
    for (std::size_t i = 0; i < P::size(); ++i) {
      parameter.at(i) = range.low + simd::hidden(simd::hidden(simd::Pack<T, 1>(range.high - range.low)) *
                                                 simd::hidden(simd::Pack<T, 1>(random.uniform<T>())))
                                        .raw;
    }
  }
  template <detail::ModelTensor P>
  constexpr void normal(P& parameter, typename P::value_type deviation = 1) {
    for (std::size_t i = 0; i < P::size(); ++i)
      parameter.at(i) = deviation * constgrad::normal<typename P::value_type>(random);
  }
  template <detail::ModelTensor P>
  constexpr void fill(P& parameter, typename P::value_type value) {
    for (auto& element : parameter.storage()) element = value;
  }
  /// By the scheme. The first axis is the outputs, unless it is the only one. As in PyTorch, the axes after the second
  /// are a kernel's taps, which count among both inputs and outputs.
  template <detail::ModelTensor P>
  constexpr void weight(P& parameter) {
    weight(parameter, init::PyTorch{});
  }
  /// The same for a layer whose default in PyTorch is another scheme.
  template <detail::ModelTensor P, init::Scheme Default>
  constexpr void weight(P& parameter, [[maybe_unused]] Default usual) {
    constexpr std::size_t outputs = P::rank < 2 ? 1 : P::Shape::extent(0);
    const auto draw = [&](const auto& chosen) {
      uniform(parameter,
              chosen.template weight<typename P::value_type>(P::size() / outputs, outputs * P::Shape::product(2)));
    };
    std::is_same_v<Scheme, init::PyTorch> ? draw(usual) : draw(scheme);
  }
  template <detail::ModelTensor P>
  constexpr void bias(P& parameter, std::size_t inputs) {
    uniform(parameter, scheme.template bias<typename P::value_type>(inputs));
  }

  /// A module's own parameters are drawn as weights, except those that its `reset_parameters` writes to. Its buffers
  /// are otherwise left alone.
  template <class X>
  constexpr void visit(X& x) {
    if constexpr (detail::ModelTensor<X>) {
      if constexpr (detail::IsParameter<X>) weight(x);
    } else if constexpr (requires { x.reset_parameters(*this); }) {
      const Random start = random;
      constexpr std::size_t members = detail::length(detail::member_types<X>()) * detail::repeats<X>;
      bool left_out[members + 1]{};
      if (reset(x, left_out)) {
        random = start;
        reset(x, left_out);
      }
    } else {
      detail::require<!detail::NamesReset<X>, mistake::ResetSignature<in_module<X>>>();
      detail::for_each_member(x, [&](detail::Label /*label*/, auto& member) { visit(member); });
    }
  }

 private:
  /// Initialises the submodules, draws the parameters that are `left_out`, and calls `reset_parameters`. Notes those
  /// that it then has not set, and returns whether there are any.
  template <class X>
  constexpr bool reset(X& x, bool* left_out) {
    bool* next = left_out;
    detail::for_each_member(x, [&]<class Member>(detail::Label /*label*/, [[maybe_unused]] Member& member) {
      if constexpr (!detail::ModelTensor<Member>) visit(member);
      if constexpr (detail::IsParameter<Member>) *next++ ? weight(member) : detail::mark_unset(member);
    });
    x.reset_parameters(*this);
    bool found = false;
    next = left_out;
    detail::for_each_member(x, [&]<class Member>(detail::Label /*label*/, [[maybe_unused]] Member& member) {
      if constexpr (detail::IsParameter<Member>) {
        *next = detail::is_unset(member);
        found = *next++ || found;
      }
    });
    return found;
  }
};

/// Sets every parameter, frozen ones too.
template <Model M, init::Scheme Scheme = init::PyTorch>
constexpr void initialize(M& model, std::uint64_t seed, Scheme scheme = {}) {
  if constexpr (detail::SoundModel<M>) Initializer<Scheme>{{seed}, scheme}.visit(model);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
