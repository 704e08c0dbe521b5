// A `Sequential` seen as stages: each is a dense layer, with the activations that follow it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "constgrad/nn/activations.hpp"
#include "constgrad/nn/dropout.hpp"
#include "constgrad/nn/linear.hpp"
#include "constgrad/nn/sequential.hpp"
#include "constgrad/nn/standardize.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Each kind can do what those before it can.
enum class PartKind : unsigned char { passes, clips, elementwise, whole_row, dense, other };

template <class Part>
inline constexpr PartKind kind_of = std::is_empty_v<Part> ? PartKind::whole_row : PartKind::other;
template <>
inline constexpr PartKind kind_of<Identity> = PartKind::passes;
template <unsigned Percent>
inline constexpr PartKind kind_of<Dropout<Percent>> = PartKind::passes;
template <>
inline constexpr PartKind kind_of<ReLU> = PartKind::clips;
template <>
inline constexpr PartKind kind_of<LeakyReLU> = PartKind::elementwise;
template <Elementwise Op>
inline constexpr PartKind kind_of<Activation<Op>> = PartKind::elementwise;
template <std::size_t Inputs, std::size_t Outputs, class Nonlinearity, class T>
inline constexpr PartKind kind_of<Layer<Inputs, Outputs, Nonlinearity, T>> = PartKind::dense;
template <class Part>
inline constexpr PartKind kind_of<Frozen<Part>> = kind_of<Part>;

/// The position of the first dense layer from `Position` on, or the end.
template <class Net, std::size_t Position>
constexpr std::size_t next_dense() {
  if constexpr (Position < detail::length(detail::member_types<Net>())) {
    if constexpr (kind_of<typename Net::template LayerAt<Position>> != PartKind::dense)
      return next_dense<Net, Position + 1>();
  }
  return Position;
}

template <class Net, std::size_t Position>
class Stage {
  using Dense = typename Net::template LayerAt<Position>;

 public:
  static constexpr std::size_t inputs = Dense::input_width;
  static constexpr std::size_t outputs = decltype(Dense::bias)::size();
  static constexpr std::size_t next = next_dense<Net, Position + 1>();
  static constexpr bool is_last = next == detail::length(detail::member_types<Net>());

 private:
  template <std::size_t... I>
  static Sequential<typename Dense::Nonlinearity, typename Net::template LayerAt<Position + 1 + I>...> after(
      std::index_sequence<I...>);

  template <class... Parts>
  static constexpr PartKind widest(List<Parts...> /*parts*/) {
    return std::max({kind_of<Parts>...});
  }

 public:
  using Activations = decltype(after(std::make_index_sequence<next - Position - 1>{}));
  static constexpr PartKind kind = widest(detail::member_types<Activations>());
};

template <class Part>
inline constexpr bool is_standardize = false;
template <std::size_t Width, class T>
inline constexpr bool is_standardize<Standardize<Width, T>> = true;

template <class Net>
inline constexpr std::size_t first_stage = is_standardize<typename Net::template LayerAt<0>> ? 1 : 0;

/// Wider layers could overflow a sum of 32 bits.
inline constexpr std::size_t max_int8_inputs = 16384;

/// Reports the first part that has no integer form.
template <class Net, std::size_t Position = first_stage<Net>>
constexpr auto check_stages() {
  if constexpr (next_dense<Net, Position>() != Position || Position == detail::length(detail::member_types<Net>())) {
    return require<false, mistake::NotDense<layer<Position>>>();
  } else {
    using At = Stage<Net, Position>;
    if constexpr (At::inputs > max_int8_inputs) {
      return require<false, mistake::NotDense<layer<Position>, limit<max_int8_inputs>, given<At::inputs>>>();
    } else if constexpr (At::kind > (At::is_last ? PartKind::whole_row : PartKind::elementwise)) {
      return require<false, mistake::NotDense<given_type<typename At::Activations>>>();
    } else if constexpr (At::is_last) {
      return std::true_type{};
    } else {
      return check_stages<Net, At::next>();
    }
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
