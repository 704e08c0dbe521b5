// One kernel for an elementwise tree with a matrix product inside: the sums of a layer, and their activation.
#pragma once

#include <array>
#include <boost/hana/at.hpp>
#include <boost/hana/basic_tuple.hpp>
#include <cstddef>
#include <utility>

#include "constgrad/core/compiler.hpp"
#include "constgrad/expr/fused_kernel.hpp"
#include "constgrad/expr/tensor_kernel.hpp"
#include "constgrad/expr/tree.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Takes a tree apart at the tensor operation in it. `Outer` has a leaf in its place, at `position`. A leaf has none.
template <class Tree>
struct Layered {
  static constexpr bool found = false;
  static constexpr std::size_t position = 1;  // Without a product, the number of leaves.
  using Outer = Tree;
  using Product = List<>;
};

template <class Op, class... Children>
struct Layered<Node<Op, Children...>> {
  static constexpr bool found = true;
  static constexpr std::size_t position = 0;
  using Outer = LeafOf<Node<Op, Children...>>;
  using Product = List<Node<Op, Children...>>;
};

template <Elementwise Op, class... Children>
struct Layered<Node<Op, Children...>> {
  static constexpr bool found = (Layered<Children>::found || ...);
  static constexpr std::size_t position = [] {
    std::size_t leaves = 0;
    static_cast<void>(((leaves += Layered<Children>::position, Layered<Children>::found) || ...));
    return leaves;
  }();
  using Outer = Node<Op, typename Layered<Children>::Outer...>;
  using Product = decltype((typename Layered<Children>::Product{} + ...));
};

template <class Outer, std::size_t At, class Product, class OuterLeaves, class ProductLeaves>
class LayerKernel;

/// The outer tree runs in place on the finished sums. Running it on each register tile as that is stored is no faster.
///
/// The operands are the outer tree's leaves, with the product's operands in place of leaf `At`.
template <class Outer, std::size_t At, class Product, std::size_t... K, std::size_t... P>
class LayerKernel<Outer, At, Product, std::index_sequence<K...>, std::index_sequence<P...>> {
  using Activation = FusedKernel<Outer>;
  using Sums = TensorKernel<Product>;
  static constexpr std::size_t size = Outer::Shape::size;
  static constexpr std::size_t after = At + sizeof...(P);

  /// The operand that a leaf of the outer tree is.
  template <std::size_t Leaf>
  static constexpr std::size_t operand = Leaf <= At ? Leaf : Leaf - At - 1 + after;

  static constexpr OperandSet of_product(OperandSet all) { return (all >> At) & detail::first_operands(sizeof...(P)); }

  static constexpr OperandSet of_outer(OperandSet all, bool with_sums) {
    return ((OperandSet{K == At ? with_sums : detail::contains(all, operand<K>)} << K) | ...);
  }

  static constexpr OperandSet joined(OperandSet outer, OperandSet product) {
    return ((OperandSet{K != At && detail::contains(outer, K)} << operand<K>) | ...) |
           ((product & detail::first_operands(sizeof...(P))) << At);
  }

  /// Leaf `Leaf` of the outer tree.
  template <std::size_t Leaf, class T, class All>
  CONSTGRAD_INLINE static constexpr auto leaf([[maybe_unused]] const T* sums, [[maybe_unused]] const All& all) {
    if constexpr (Leaf == At) {
      return sums;
    } else {
      return boost::hana::at_c<operand<Leaf>>(all);
    }
  }

  /// One activation's slope shares most of its work with the value. So it is kept, and not the sums.
  static constexpr bool saves_slope() {
    if constexpr (Outer::node_count == 2) return saved_size > 0 && !Rule<Outer>::closes();
    return false;
  }

  template <class T, class... Sources>
  CONSTGRAD_INLINE static constexpr void compute(T* y, T* sums, Room<T> room, const Sources*... x) {
    const boost::hana::basic_tuple<const Sources*...> all{x...};
    Sums::forward(sums, room, boost::hana::at_c<At + P>(all)...);
    Activation::forward(y, room, leaf<K, T>(sums, all)...);
  }

 public:
  static constexpr KernelKind kind = KernelKind::layer;
  static constexpr OperandSet product_operands = joined(0, all_operands);

  /// Backward needs something besides the result only if a slope reads the sums, as that of GELU does.
  static constexpr std::size_t saved_size =
      detail::contains(Activation::reads(Activation::differentiable).operands, At) ? size : 0;
  static constexpr std::size_t multiply_adds = Sums::multiply_adds;
  static constexpr OperandSet differentiable =
      joined(Activation::differentiable, detail::contains(Activation::differentiable, At) ? Sums::differentiable : 0);
  static constexpr bool scratches = true;
  static constexpr bool chooses = Activation::chooses;
  static constexpr bool passes_zeros = true;  // As far as the sums.

  static constexpr Reads reads(OperandSet wanted) {
    const Reads outer = Activation::reads(of_outer(wanted, of_product(wanted) != 0));
    return {joined(outer.operands, Sums::reads(of_product(wanted)).operands), outer.result};
  }

  /// Backward holds the gradient of the sums there, and after it what the two parts need in turn.
  template <OperandSet Wanted>
  static constexpr std::size_t scratch_size() {
    constexpr std::size_t outer = Activation::template scratch_size<of_outer(Wanted, of_product(Wanted) != 0)>();
    constexpr std::size_t product = Sums::template scratch_size<of_product(Wanted)>();
    return (Wanted == 0 ? 0 : detail::borrowed_scratch(size)) + (outer > product ? outer : product);
  }

  /// For a call that no backward follows.
  template <class T, class... Sources>
  CONSTGRAD_INLINE static constexpr void forward(T* y, Room<T> room, const Sources*... x) {
    compute(y, y, room, x...);
  }

  template <class T, class... Sources>
  CONSTGRAD_INLINE static constexpr void forward_and_save(T* y, Room<T> room, const Sources*... x) {
    if constexpr (saves_slope()) {
      Sums::forward(y, room, x...);
      kernels::for_each_pack<T, size>([&](auto lanes, std::size_t i) {
        const auto sums = lanes.load(y + i);
        const auto value = Rule<Outer>::value(&sums);
        lanes.store(y + i, value);
        lanes.store(room.saved + i, detail::slope_of<typename Outer::Root, 0>(value, sums));
      });
    } else {
      compute(y, room.saved, room, x...);
    }
  }

  template <Writes To, class T, class... Sources>
  CONSTGRAD_INLINE static constexpr void backward(const T* dy, const T* y, Room<T> room,
                                                  std::array<T*, sizeof...(Sources)> dx, const Sources*... x) {
    constexpr bool goes_on = of_product(To.wanted) != 0;
    const boost::hana::basic_tuple<const Sources*...> all{x...};
    Scratch<T, size> own;
    T* const slopes = own.or_else(room.scratch);
    const Room<T> rest{nullptr, room.scratch + detail::borrowed_scratch(size)};
    if constexpr (saves_slope()) {
      kernels::for_each_pack<T, size>([&](auto lanes, std::size_t i) {
        lanes.store(slopes + i, detail::chain<To.guarded>(lanes.load(dy + i), lanes.load(room.saved + i)));
      });
    } else {
      Activation::template backward<Writes{of_outer(To.wanted, goes_on), of_outer(To.first, goes_on), To.guarded}>(
          dy, y, rest, {(K == At ? slopes : dx[operand<K>])...}, leaf<K, T>(room.saved, all)...);
    }
    if constexpr (goes_on) {
      Sums::template backward<Writes{of_product(To.wanted), of_product(To.first)}>(
          slopes, slopes, rest, {dx[At + P]...}, boost::hana::at_c<At + P>(all)...);
    }
  }
};

template <class Parts, class Product>
LayerKernel<typename Parts::Outer, Parts::position, Product, std::make_index_sequence<Parts::Outer::leaf_count>,
            std::make_index_sequence<Product::leaf_count>>
    layer_kernel(List<Product>);

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
