// The backward rule of a tensor operation as an operation of its own, so that a gradient can be part of a graph.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

#include "constgrad/autograd/subprogram.hpp"
#include "constgrad/expr/apply.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <class Op>
inline constexpr bool is_linear = (traits_of<Op>.factors | traits_of<Op>.addends) != 0;

/// The gradient of `Op::plain` for one operand, as traced operations. Defined with the replay.
template <class Op, std::size_t Operand>
struct PlainGradient;

template <class Tree, std::size_t Operand, class = std::make_index_sequence<Tree::leaf_count>>
struct Adjoint;

/// (dy, x...) -> the gradient of operand `I` of a step. Operands that the rule does not read are passed as a scalar.
template <class Op, class... Leaves, std::size_t I, std::size_t... K>
struct Adjoint<Node<Op, Leaves...>, I, std::index_sequence<K...>> {
 private:
  using Tree = Node<Op, Leaves...>;
  using Rules = Kernel<Tree>;
  static constexpr OperandSet bit = OperandSet{1} << I;
  static constexpr OperandSet linear_in = traits_of<Op>.factors | traits_of<Op>.addends;
  /// The other factors of the term that holds operand `I`.
  static constexpr OperandSet partners = detail::contains(traits_of<Op>.factors, I) ? traits_of<Op>.factors & ~bit : 0;
  static constexpr std::size_t y_size = Tree::Shape::size;

  /// A template, so that `plain` is traced only if a higher derivative needs it.
  template <class Same>
  using PlainTrace = decltype(checked_trace<PlainGradient<Same, I>, Expr<LeafOf<Tree>>, Expr<Leaves>...>());

  static constexpr std::size_t count_zeros() {
    std::size_t most = 1;
    ((most = contains(linear_in & ~partners & ~bit, K) && Leaves::Shape::size > most ? Leaves::Shape::size : most),
     ...);
    return most;
  }

 public:
  static constexpr OperandSet read = is_linear<Op> ? ~linear_in | partners : ~OperandSet{0};

  static constexpr std::string_view name = "adjoint";
  static constexpr OpTraits traits{.reads_result = false,
                                   .fixed_operands = ~((is_linear<Op> ? partners : Rules::differentiable) << 1U | 1U),
                                   .factors = is_linear<Op> ? (partners << 1U) | 1U : 0,
                                   .scratches = true};

  static constexpr auto shape(auto... /*operands*/) {
    return typename std::tuple_element_t<I, std::tuple<Leaves...>>::Shape{};
  }
  /// Room for the step's own result and saved tensor, and for zeros.
  static constexpr auto saved(auto... /*operands*/) {
    return Shape<y_size + Rules::saved_size + (is_linear<Op> ? count_zeros() : 0)>{};
  }
  static constexpr std::size_t multiply_adds(auto... /*operands*/) { return Rules::multiply_adds; }
  template <OperandSet Wanted, class Same = Op>
  static constexpr std::size_t scratch(auto... /*operands*/) {
    if constexpr (Wanted == 0 || is_linear<Op>) {
      return std::max(Rules::template scratch_size<0>(),
                      Rules::template scratch_size<Wanted == 0 ? bit : Wanted / 2>());
    } else if constexpr (Valid<PlainTrace<Same>>) {
      return subprogram_size<PlainTrace<Same>, Wanted> + PlainTrace<Same>::Shape::size;
    } else {
      return 0;
    }
  }

  template <class... X>
    requires(!is_linear<Op>)
  static constexpr auto plain(const auto& dy, const X&... x) {
    return PlainGradient<Op, I>{}(dy, x...);
  }

  template <class Z>
  static constexpr void forward(Z z, auto kept, auto* scratch, auto dy, auto... x) {
    using T = typename Z::value_type;
    const Room<T> room{kept.data() + y_size, scratch};
    if constexpr (!is_linear<Op>) Rules::forward(kept.data(), room, x.data()...);
    Rules::template backward<Writes{bit, bit}>(
        dy.data(), kept.data(), room, std::array<T*, sizeof...(K)>{(K == I ? z.data() : nullptr)...}, x.data()...);
  }

  /// `both` is the operands, then their sinks.
  template <class Z, class... Both>
  static constexpr void backward(Z dz, Z /*z*/, auto kept, auto* scratch, Both... both) {
    using T = typename Z::value_type;
    using All = std::tuple<Both...>;
    constexpr std::size_t sinks = sizeof...(K) + 1;
    constexpr OperandSet wanted = ((OperandSet{std::tuple_element_t<sinks + 1 + K, All>::wanted} << K) | ...);
    const All all{both...};
    const auto dy = std::get<0>(all);
    const auto ddy = std::get<sinks>(all);
    if constexpr (is_linear<Op>) {
      // dz . z is the original operation's dy . y, with dz as operand I and the other terms left out. So the gradient
      // of dy is that y, and those of the partners come from the original backward rule.
      T* const y = kept.data();
      const Room<T> room{y + y_size, scratch};
      T* const zeros = room.saved + Rules::saved_size;
      kernels::fill<count_zeros()>(zeros, T{0});
      if constexpr (decltype(ddy)::wanted) {
        Rules::forward(y, room, substituted<K>(dz.data(), zeros, std::get<1 + K>(all).data())...);
        kernels::for_each_pack<T, y_size>([&](auto lanes, std::size_t i) { ddy.add(lanes, i, lanes.load(y + i)); });
      }
      if constexpr (wanted != 0) {
        Rules::template backward<Writes{wanted, 0}>(dy.data(), y, room,
                                                    std::array{std::get<sinks + 1 + K>(all).data()...},
                                                    substituted<K>(dz.data(), zeros, std::get<1 + K>(all).data())...);
      }
    } else {
      using Trace = PlainTrace<std::enable_if_t<Data<Z>, Op>>;
      if constexpr (Valid<Trace>) {
        constexpr OperandSet inputs = (wanted << 1U) | OperandSet{decltype(ddy)::wanted};
        detail::run_subprogram<Trace, inputs, T>(scratch, scratch + subprogram_size<Trace, inputs>, dz.data(),
                                                 {ddy.data(), std::get<sinks + 1 + K>(all).data()...}, dy.data(),
                                                 std::get<1 + K>(all).data()...);
      }
    }
  }

 private:
  template <std::size_t Position, class T, class Given>
  CONSTGRAD_INLINE static constexpr const auto* substituted([[maybe_unused]] const T* dz,
                                                            [[maybe_unused]] const T* zeros,
                                                            [[maybe_unused]] const Given* given) {
    if constexpr (Position == I) {
      return dz;
    } else if constexpr (contains(read, Position)) {
      return given;
    } else {
      return zeros;
    }
  }
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
