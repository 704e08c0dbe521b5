// The backward rule of a tensor operation as an operation of its own, so that a gradient can be part of a graph.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <utility>

#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/graph/row_counts.hpp"
#include "constgrad/run/subprogram.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The gradient of `Op::plain` for one operand, as traced operations. It has `Trace<values...>`, and is defined with
/// the replay.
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
  using PlainTrace = typename PlainGradient<Same, I>::template Trace<Expr<LeafOf<Tree>>, Expr<Leaves>...>;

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
                                   .takes_key = traits_of<Op>.takes_key,
                                   .scratches = true};
  static constexpr bool takes_room = true;

  template <TileCut Cut, RowSplit>
  using InTile = Adjoint<Resized<Tree, Cut>, I>;

  static constexpr std::uint64_t signature() { return detail::mixed_into(signature_of<Tree>, I); }

  static constexpr bool states_axes() { return detail::states_axes(Tree{}); }

  /// The step's own links, in their order. An axis that it keeps and operand `I` lacks is summed over.
  static constexpr Axes axes(auto... /*operands*/) {
    constexpr Axes own = axes_of<Tree>;
    Axes rule;
    for (std::size_t n = 0; n != own.size(); ++n) {
      Axes::Link link{own[n].of(I) == no_axis ? AxisFate::summed : AxisFate::kept, own[n].of(I)};
      // A reduction that is not linear would need the result of the whole batch.
      if (own[n].fate != AxisFate::kept &&
          !(own[n].fate == AxisFate::summed && is_linear<Op> && link.result != no_axis))
        link.fate = AxisFate::absent;
      link.set(0, own[n].result);
      (link.set(1 + K, detail::contains(read, K) ? own[n].of(K) : no_axis), ...);
      rule.add(link);
    }
    return rule;
  }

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
  static constexpr void forward(Z z, auto own, auto dy, auto... x) {
    using T = typename Z::value_type;
    const Room<T> room{own.saved + y_size, own.scratch, own.window};
    if constexpr (!is_linear<Op>) Rules::forward(own.saved, room, x.data()...);
    Rules::template backward<Writes{bit, bit}>(
        dy.data(), own.saved, room, std::array<T*, sizeof...(K)>{(K == I ? z.data() : nullptr)...}, x.data()...);
  }

  /// `both` is the operands, then their sinks.
  template <class Z, class... Both>
  static constexpr void backward(Z dz, Z /*z*/, auto own, Both... both) {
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
      T* const y = own.saved;
      const Room<T> room{y + y_size, own.scratch, own.window};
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
        detail::run_subprogram<Trace, inputs, T>(own, own.scratch + subprogram_size<Trace, inputs>, dz.data(),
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
