// Attention as one primitive.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#include "constgrad/core/input_error.hpp"
#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/graph/resize.hpp"
#include "constgrad/kernels/attention.hpp"
#include "constgrad/kernels/softmax.hpp"
#include "constgrad/ops/embedding.hpp"
#include "constgrad/ops/matmul.hpp"
#include "constgrad/ops/slice.hpp"
#include "constgrad/ops/softmax.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// [..., Length, Heads * Depth] -> [..., Heads, Length, Depth]
template <std::size_t Heads, class X>
constexpr auto split_heads(const X& x) {
  return constgrad::transpose<-3, -2>(constgrad::reshape(x, Replaced<ShapeOf<X>, -1, Heads, width_of<X> / Heads>{}));
}

/// Groups [..., Length] with ones inserted so that they broadcast along one axis of the weights; a scalar stays one.
template <std::size_t Before, std::size_t After, class Groups>
constexpr auto along_weights(const Groups& groups) {
  using S = ShapeOf<Groups>;
  if constexpr (S::rank == 0) {
    return groups;
  } else {
    return constgrad::reshape(groups, Replaced < S, -1, 1, Before == 0 ? S::extent(-1) : 1,
                              After == 0 ? S::extent(-1) : 1 > {});
  }
}

/// [..., Heads, Queries, Keys], from plain operations.
template <std::size_t Heads, bool Causal, class Q, class K>
constexpr auto attention_weights(const Q& q, const K& k, const auto& query_groups, const auto& key_groups) {
  const auto scores =
      constgrad::matmul(detail::split_heads<Heads>(q), constgrad::transpose(detail::split_heads<Heads>(k))) /
      simd::exact_sqrt(static_cast<double>(width_of<Q>) / Heads);
  const auto keys = constgrad::positions(scores);
  const auto in_order = Causal ? 0 : ShapeOf<K>::extent(-2);
  const auto allowed =
      constgrad::equal(detail::along_weights<0, 1>(query_groups), detail::along_weights<1, 0>(key_groups)) &&
      keys <= constgrad::transpose(constgrad::positions(constgrad::transpose(scores))) + in_order;
  return constgrad::softmax(constgrad::where(allowed, scores, -1e30)) * allowed;
}

}  // namespace detail

namespace op {

/// Where queries, keys and values start within the rows of their operands, which may all be one projection.
struct AttentionColumns {
  std::size_t width;
  std::size_t value_width;
  std::size_t keys = 0;
  std::size_t values = 0;
};

/// softmax(q k^T / sqrt(depth)) v for each head. A query sees the keys of its own group; groups are [..., Length], or
/// one number for all. The dropout key is a scalar if there is none.
template <std::size_t Heads, bool Causal, AttentionColumns Columns, detail::RowSplit Split = detail::RowSplit{}>
struct Attention {
  static constexpr std::string_view name = "attention";
  static constexpr OpTraits traits{
      .reads_result = false, .fixed_operands = ~operands(0, 1, 2), .takes_key = true, .scratches = true};
  static constexpr bool takes_room = true;

  template <detail::TileCut, detail::RowSplit Rows>
  using InTile = Attention<Heads, Causal, Columns, Rows>;

  template <class Q>
  static constexpr detail::Replaced<Q, -1, Columns.value_width> shape(Q /*q*/, auto... /*others*/) {
    return {};
  }
  template <class Q, class QueryGroups, class KeyGroups>
  static constexpr Axes axes(Q /*q*/, auto /*k*/, auto /*v*/, QueryGroups /*query_groups*/, KeyGroups /*key_groups*/,
                             auto... /*dropout*/) {
    return Axes::leading(Q::rank - 2, operands(0, 1, 2) | (QueryGroups::rank > 0 ? operands(3) : 0) |
                                          (KeyGroups::rank > 0 ? operands(4) : 0));
  }

  template <class Q, class K>
  static constexpr auto saved(Q /*q*/, K /*k*/, auto... /*others*/) {
    return Shape<Q::size / Q::extent(-1), Heads, K::extent(-2)>{};
  }
  template <class Q, class K>
  static constexpr std::size_t multiply_adds(Q /*q*/, K /*k*/, auto... /*others*/) {
    return Q::size / Q::extent(-1) * K::extent(-2) * (Columns.width + Columns.value_width);
  }

  /// That of the kernel, and then the groups of one sequence as real numbers.
  template <OperandSet Wanted, class Q, class K, class V, class Key>
  static constexpr std::size_t scratch(Q /*q*/, K /*k*/, V /*v*/, auto /*query_groups*/, auto /*key_groups*/,
                                       Key /*key*/, auto... /*dropout*/) {
    return kernels::attention_scratch(sizes_for<Q, K, V, Key>, Wanted != 0) + Q::extent(-2) + K::extent(-2);
  }

  template <class Q>
  static constexpr auto plain(Q q, auto k, auto v, auto query_groups, auto key_groups, Traced auto key,
                              auto... /*dropout*/)
    requires(ShapeOf<decltype(key)>::rank == 0)
  {
    const auto weights = detail::attention_weights<Heads, Causal>(
        constgrad::slice<-1, 0, Columns.width>(q), constgrad::slice<-1, Columns.keys, Columns.keys + Columns.width>(k),
        query_groups, key_groups);
    const auto values =
        detail::split_heads<Heads>(constgrad::slice<-1, Columns.values, Columns.values + Columns.value_width>(v));
    return constgrad::reshape(constgrad::transpose<-3, -2>(constgrad::matmul(weights, values)),
                              detail::Replaced<ShapeOf<Q>, -1, Columns.value_width>{});
  }

  static constexpr void forward(auto y, auto room, auto... x) {
    for_each_block<false>(
        [&](const auto& block, std::size_t n, auto* weights) { block.forward(sequence(y, n), weights); }, room, x...);
  }
  // nvcc 13 crashes if all of these are `auto`.
  template <class Y, class Q, class K, class V, class Number>
  static constexpr void backward(Y dy, Y /*y*/, auto room, Q q, K k, V v, auto query_groups, auto key_groups, auto key,
                                 Number probability, Number stream, auto dq, auto dk, auto dv, auto... /*none*/) {
    const auto start = []<class Sink>(Sink sink, std::size_t n, std::size_t column) {
      return Sink::wanted ? sequence(sink, n) + column : nullptr;
    };
    for_each_block<true>(
        [&](const auto& block, std::size_t n, const auto* weights) {
          block.backward({start(dq, n, 0), start(dk, n, Columns.keys), start(dv, n, Columns.values)}, sequence(dy, n),
                         weights);
        },
        room, q, k, v, query_groups, key_groups, key, probability, stream);
  }

 private:
  template <class X>
  static constexpr auto* sequence(X x, std::size_t n) {
    return x.data() + (n * X::Shape::tail(2));
  }
  template <class Q, class K, class V, class Key>
  static constexpr kernels::AttentionSizes sizes_for{
      Q::extent(-2), K::extent(-2), Heads,  Columns.width / Heads, Columns.value_width / Heads, Q::extent(-1),
      K::extent(-1), V::extent(-1), Causal, Key::rank == 1};

  template <std::size_t Length, class T, class Groups>
  CONSTGRAD_INLINE static constexpr void copy_groups(T* numbers, Groups groups, std::size_t n) {
    for (std::size_t i = 0; i < Length; ++i)
      numbers[i] = static_cast<T>(groups[Groups::rank == 0 ? 0 : (n * Length) + i]);
  }

  template <bool Backward, class T, class Q, class K, class V, class Key>
  CONSTGRAD_INLINE static constexpr void for_each_block(auto body, detail::Room<T> room, Q q, K k, V v,
                                                        auto query_groups, auto key_groups, Key key, auto probability,
                                                        auto stream) {
    constexpr kernels::AttentionSizes sizes = sizes_for<ShapeOf<Q>, ShapeOf<K>, ShapeOf<V>, ShapeOf<Key>>;
    constexpr std::size_t queries = sizes.queries;
    constexpr std::size_t keys = sizes.keys;
    constexpr std::size_t weights = Heads * queries * keys;
    constexpr std::size_t outputs = queries * Columns.value_width;
    constexpr detail::RowSplit split = Split;
    T* const query_numbers = room.scratch + kernels::attention_scratch(sizes, Backward);
    T* const key_numbers = query_numbers + queries;
    const typename Key::value_type words[]{key[0], key[Key::size() - 1]};
    const kernels::DropoutMask<T> mask(words, probability[0], stream[0]);
    for (std::size_t n = 0; n < Q::size() / Q::Shape::tail(2); ++n) {
      copy_groups<queries>(query_numbers, query_groups, n);
      copy_groups<keys>(key_numbers, key_groups, n);
      const kernels::AttentionInputs<T> inputs{sequence(q, n),
                                               sequence(k, n) + Columns.keys,
                                               sequence(v, n) + Columns.values,
                                               query_numbers,
                                               key_numbers,
                                               mask,
                                               split.in_batch(room.window, n * outputs) / outputs * weights,
                                               room.scratch};
      kernels::for_each_query_block<sizes>(
          inputs, [&](const auto& block) CONSTGRAD_LAMBDA { body(block, n, room.saved + (n * weights)); });
    }
  }
};

/// One query against the first `length` rows of `cache[layer]`, each a key and then a value. If the query's row goes on
/// with a key and a value of its own, those count too.
template <std::size_t Heads>
struct CachedAttention {
  static constexpr std::string_view name = "cached_attention";
  static constexpr OpTraits traits{.differentiable = false, .scratches = true};

  template <std::size_t Layers, std::size_t Capacity, std::size_t Pair>
  static constexpr Shape<1, Pair / 2> shape(auto /*query*/, Shape<Layers, Capacity, Pair> /*cache*/, Shape<> /*layer*/,
                                            Shape<> /*length*/) {
    return {};
  }

  /// Each row's weight for each head.
  template <OperandSet, class Cache>
  static constexpr std::size_t scratch(auto /*query*/, Cache /*cache*/, auto... /*others*/) {
    return (Cache::extent(1) + 1) * Heads;
  }

  template <class T, std::size_t Width, class Query, class Cache>
  static constexpr void forward(TensorView<T, 1, Width> y, T* scratch, Query query, Cache cache, auto layer,
                                auto length) {
    constexpr std::size_t depth = Width / Heads;
    constexpr std::size_t capacity = Cache::Shape::extent(1);
    constexpr T scale = 1 / simd::exact_sqrt(static_cast<T>(depth));
    const std::size_t stored = detail::checked_index("length", length[0], capacity + 1);
    const std::size_t count = stored + (Query::size() > Width ? 1 : 0);
    const T* const rows = &cache[static_cast<std::size_t>(layer[0]) * capacity * 2 * Width];
    const auto row = [&](std::size_t i)
                         CONSTGRAD_LAMBDA { return i < stored ? rows + (i * 2 * Width) : query.data() + Width; };
    // Heads lie side by side, so each pass over the cache reads it in order.
    const TensorView<T, capacity + 1, Heads> weights(scratch);
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t head = 0; head < Heads; ++head)
        weights(i, head) = scale * kernels::dot<depth>(&query[head * depth], row(i) + (head * depth));
    }
    kernels::for_each_pack<T, Heads>([&]<class Lanes>(Lanes lanes, std::size_t head) {
      typename Lanes::Pack top = std::numeric_limits<T>::lowest();
      typename Lanes::Pack total = 0;
      for (std::size_t i = 0; i < count; ++i) top = larger(top, lanes.load(&weights(i, head)));
      for (std::size_t i = 0; i < count; ++i) {
        const auto weight = kernels::exp_of_negative(lanes.load(&weights(i, head)) - top);
        lanes.store(&weights(i, head), weight);
        total = total + weight;
      }
      for (std::size_t i = 0; i < count; ++i) lanes.store(&weights(i, head), lanes.load(&weights(i, head)) / total);
    });
    Tensor<T, Width> sums;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t head = 0; head < Heads; ++head) {
        kernels::for_each_pack<T, depth>([&](auto lanes, std::size_t d) {
          const std::size_t column = (head * depth) + d;
          lanes.store(&sums[column],
                      fma(lanes.load(row(i) + Width + column), weights(i, head), lanes.load(&sums[column])));
        });
      }
    }
    kernels::copy<T, kernels::Block{1, Width}>(y.data(), sums.data());
  }
};

}  // namespace op
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
