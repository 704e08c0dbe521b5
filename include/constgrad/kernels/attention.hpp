// Scaled dot-product attention for one sequence, on all heads.
//
// Queries are taken in blocks, with one query to a lane. So softmax needs no sums across lanes, and each block visits
// only the keys that one of its queries may see: padding and the far side of a causal mask cost next to nothing.
// A short block of queries or keys comes first. It costs nearly as much for each key as a whole one, and under a causal
// mask the first queries see the fewest keys.
#pragma once

#include <cstddef>
#include <limits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/kernels/dropout.hpp"
#include "constgrad/kernels/exponential.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/kernels/matmul.hpp"
#include "constgrad/kernels/reduce.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels {

struct AttentionSizes {
  std::size_t queries;
  std::size_t keys;
  std::size_t heads;
  std::size_t depth;  // Of a head's queries and keys.
  std::size_t value_depth;
  std::size_t query_row;  // The distances between positions.
  std::size_t key_row;
  std::size_t value_row;
  bool causal;
  bool drops;
};

inline constexpr std::size_t query_block = 16;

/// The scratch memory of a block: a head's queries or their gradients, turned; and its weights or their slopes.
constexpr std::size_t turned_size(const AttentionSizes& sizes) {
  return (sizes.depth > sizes.value_depth ? sizes.depth : sizes.value_depth) * smaller(sizes.queries, query_block);
}

constexpr std::size_t attention_scratch(const AttentionSizes& sizes, bool backward) {
  return turned_size(sizes) + (backward || sizes.drops ? sizes.keys * smaller(sizes.queries, query_block) : 0);
}

template <class T>
struct AttentionInputs {
  const T* q;
  const T* k;
  const T* v;
  const T* query_groups;  // A query sees the keys of its own group.
  const T* key_groups;
  DropoutMask<T> dropout;
  std::size_t first_weight;  // The position in the dropout mask.
  T* scratch;
};

template <class T>
struct AttentionGradients {
  T* q;  // Null if not wanted; otherwise added to.
  T* k;
  T* v;
};

/// `Rows` queries from `first` on. Their weights lie in a [keys, Rows] matrix for each head.
template <class T, AttentionSizes S, std::size_t Rows>
class QueryBlock {
  static constexpr std::size_t key_block = 16;
  static constexpr std::size_t short_keys = S.keys % key_block;
  static constexpr std::size_t short_queries = S.queries % query_block;
  static constexpr std::size_t output_row = S.heads * S.value_depth;
  static constexpr T scale = 1 / simd::exact_sqrt(static_cast<T>(S.depth));

 public:
  CONSTGRAD_INLINE constexpr QueryBlock(const AttentionInputs<T>& inputs, std::size_t first)
      : in_(inputs), first_(first) {
    for (std::size_t r = 0; r < Rows; ++r) positions_[r] = static_cast<T>(first + r);
    end_ = S.causal ? smaller(S.keys, first + Rows) : S.keys;
    while (end_ > 0 && !is_seen(end_ - 1)) --end_;
    while (begin_ < end_ && !is_seen(begin_)) ++begin_;
    begin_ = S.keys - smaller(divide_up(S.keys - begin_, key_block) * key_block, S.keys);
    if (end_ > 0) end_ = S.keys - ((S.keys - end_) / key_block * key_block);
  }

  CONSTGRAD_INLINE constexpr void forward(T* y, T* all_weights) const {
    for (std::size_t r = 0; r < Rows; ++r) fill<output_row>(y + ((first_ + r) * output_row), T{0});
    for (std::size_t head = 0; head < S.heads; ++head) {
      T* const weights = all_weights + weights_start(head);
      against_keys<S.depth, S.key_row, S.query_row>(weights, in_.k + (head * S.depth),
                                                    in_.q + (first_ * S.query_row) + (head * S.depth));
      softmax(weights);

      add_per_query<S.value_depth, output_row, S.value_row>(y + (first_ * output_row) + (head * S.value_depth),
                                                            dropped(spare(), weights, head),
                                                            in_.v + (head * S.value_depth));
    }
    if (!simd::is_finite(kernels::sum<Rows * output_row>(y + (first_ * output_row))))
      add_seen_values(*this, y, all_weights);
  }

  CONSTGRAD_INLINE constexpr void backward(const AttentionGradients<T>& d, const T* dy, const T* all_weights) const {
    for (std::size_t head = 0; head < S.heads; ++head) {
      const T* const weights = all_weights + weights_start(head);
      const T* const seeds = dy + (first_ * output_row) + (head * S.value_depth);
      const std::size_t in_keys = head * S.depth;
      const std::size_t in_queries = (first_ * S.query_row) + in_keys;
      T* const slopes = spare();
      if (d.v != nullptr)
        add_per_key<S.value_depth, S.value_row, output_row>(d.v + (head * S.value_depth),
                                                            dropped(slopes, weights, head), seeds);
      against_keys<S.value_depth, S.value_row, output_row>(slopes, in_.v + (head * S.value_depth), seeds);
      dropped(slopes, slopes, head);
      through_softmax(slopes, weights);
      if (d.q != nullptr) add_per_query<S.depth, S.query_row, S.key_row>(d.q + in_queries, slopes, in_.k + in_keys);
      if (d.k != nullptr) add_per_key<S.depth, S.key_row, S.query_row>(d.k + in_keys, slopes, in_.q + in_queries);
    }
  }

 private:
  [[nodiscard]] constexpr T* spare() const { return in_.scratch + kernels::turned_size(S); }

  /// The block's results again, slowly. In a product, a hidden value that is not finite survives its weight of zero.
  CONSTGRAD_COLD static constexpr void add_seen_values(QueryBlock block, T* y, const T* all_weights) {
    for (std::size_t head = 0; head < S.heads; ++head) {
      const T* const weights = block.dropped(block.spare(), all_weights + block.weights_start(head), head);
      for (std::size_t i = 0; i < Rows * S.value_depth; ++i) {
        const std::size_t r = i / S.value_depth;
        const std::size_t column = (head * S.value_depth) + (i % S.value_depth);
        T total = 0;
        for (std::size_t key = block.begin_; key < block.end_; ++key) {
          if (block.allowed(simd::Lanes<T, 1>{}, r, key).raw)
            total += weights[(key * Rows) + r] * block.in_.v[(key * S.value_row) + column];
        }
        y[((block.first_ + r) * output_row) + column] = total;
      }
    }
  }

  /// The short block's weights lie last, so that the others stay aligned.
  [[nodiscard]] constexpr std::size_t weights_start(std::size_t head) const {
    const std::size_t earlier_queries = (Rows == query_block ? first_ : S.queries) - short_queries;
    return ((earlier_queries * S.heads) + (head * Rows)) * S.keys;
  }

  [[nodiscard]] CONSTGRAD_INLINE constexpr bool is_seen(std::size_t key) const {
    bool seen = false;
    for_each_pack<T, Rows>([&](auto lanes, std::size_t r) {
      seen = seen || any(lanes.only(select(allowed(lanes, r, key), 1, 0), 0) > 0);
    });
    return seen;
  }

  template <class Lanes>
  [[nodiscard]] CONSTGRAD_INLINE constexpr auto allowed(Lanes lanes, std::size_t r, std::size_t key) const {
    const auto same = lanes.load(in_.query_groups + first_ + r) == in_.key_groups[key];
    if constexpr (S.causal) {
      return same && lanes.load(positions_ + r) >= static_cast<int>(key);
    } else {
      return same;
    }
  }

  template <class Body>
  CONSTGRAD_INLINE constexpr void for_each_key_block(Body body) const {
    if constexpr (short_keys > 0) {
      if (begin_ == 0 && end_ > 0) body(Constant<short_keys>{}, 0);
    }
    if constexpr (S.keys >= key_block) {
      for (std::size_t key = begin_ == 0 ? short_keys : begin_; key < end_; key += key_block)
        body(Constant<key_block>{}, key);
    }
  }

  /// Combines `term(key)` over the keys into `total`, in chains that do not wait for each other.
  template <class Pack>
  CONSTGRAD_INLINE constexpr Pack over_keys(Pack total, auto combine, auto term) const {
    for_each_key_block([&]<std::size_t Count>(Constant<Count>, std::size_t key) CONSTGRAD_LAMBDA {
      total = combine(total, kernels::combine_run<Count>(term, key, combine));
    });
    return total;
  }

  /// products[key][query] = keys[key] . queries[query]
  template <std::size_t Depth, std::size_t KeyRow, std::size_t QueryRow>
  CONSTGRAD_INLINE constexpr void against_keys(T* products, const T* keys, const T* queries) const {
    T* const turned = in_.scratch;
    transpose<T, Block{Rows, Depth, QueryRow, Rows}>(turned, queries);
    for_each_key_block([&]<std::size_t Count>(Constant<Count>, std::size_t key) CONSTGRAD_LAMBDA {
      matmul<Product{Count, Rows, Depth, {KeyRow, 1}}>(products + (key * Rows), keys + (key * KeyRow), turned);
    });
  }

  /// result[query] += sum over keys of weights[key][query] rows[key]
  template <std::size_t Depth, std::size_t ResultRow, std::size_t KeyRow>
  CONSTGRAD_INLINE constexpr void add_per_query(T* result, const T* weights, const T* rows) const {
    for_each_key_block([&]<std::size_t Count>(Constant<Count>, std::size_t key) CONSTGRAD_LAMBDA {
      matmul<Product{Rows, Depth, Count, {1, Rows}, {KeyRow, 1}, ResultRow, Start::result}>(
          result, weights + (key * Rows), rows + (key * KeyRow));
    });
  }

  /// result[key] += sum over queries of weights[key][query] rows[query]
  template <std::size_t Depth, std::size_t ResultRow, std::size_t QueryRow>
  CONSTGRAD_INLINE constexpr void add_per_key(T* result, const T* weights, const T* rows) const {
    for_each_key_block([&]<std::size_t Count>(Constant<Count>, std::size_t key) CONSTGRAD_LAMBDA {
      matmul<Product{Count, Depth, Rows, {Rows, 1}, {QueryRow, 1}, ResultRow, Start::result}>(
          result + (key * ResultRow), weights + (key * Rows), rows);
    });
  }

  /// In place. A query that sees no key gets zeros.
  CONSTGRAD_INLINE constexpr void softmax(T* scores) const {
    for_each_pack<T, Rows>([&]<class Lanes>(Lanes lanes, std::size_t r) {
      using Pack = typename Lanes::Pack;
      constexpr T hidden_score = std::numeric_limits<T>::lowest() / 4;
      T* const column = scores + r;
      Pack top = over_keys(Pack(hidden_score), Larger{}, [&](std::size_t key) CONSTGRAD_LAMBDA {
        const Pack score = select(allowed(lanes, r, key), lanes.load(column + (key * Rows)) * scale, hidden_score);
        lanes.store(column + (key * Rows), score);
        return score;
      });
      top = select(top == hidden_score, 0, top);
      Pack total = 0;
      for (std::size_t key = begin_; key < end_; ++key) {
        const Pack weight = exp_of_negative(lanes.load(column + (key * Rows)) - top);
        lanes.store(column + (key * Rows), weight);
        total = total + weight;
      }
      const Pack inverse = 1 / select(total == 0, 1, total);
      for (std::size_t key = begin_; key < end_; ++key)
        lanes.store(column + (key * Rows), lanes.load(column + (key * Rows)) * inverse);
    });
  }

  /// From the gradient of the weights to that of the unscaled scores, in place.
  CONSTGRAD_INLINE constexpr void through_softmax(T* slopes, const T* weights) const {
    for_each_pack<T, Rows>([&]<class Lanes>(Lanes lanes, std::size_t r) {
      const auto mean = over_keys(typename Lanes::Pack(0), Plus{}, [&](std::size_t key) CONSTGRAD_LAMBDA {
        return lanes.load(slopes + (key * Rows) + r) * lanes.load(weights + (key * Rows) + r);
      });
      for (std::size_t i = (begin_ * Rows) + r; i < end_ * Rows; i += Rows) {
        lanes.store(slopes + i, (lanes.load(slopes + i) - mean) * (lanes.load(weights + i) * scale));
      }
    });
  }

  /// `weights` after dropout, in `kept` if there is any.
  CONSTGRAD_INLINE constexpr const T* dropped([[maybe_unused]] T* kept, const T* weights,
                                              [[maybe_unused]] std::size_t head) const {
    if constexpr (S.drops) {
      const DropoutMask<T> mask = in_.dropout;
      const std::size_t start = in_.first_weight + weights_start(head);
      for (std::size_t key = begin_; key < end_; ++key) {
        for_each_pack<T, Rows>([&](auto lanes, std::size_t r) {
          lanes.store(kept + (key * Rows) + r,
                      mask.applied(lanes.load(weights + (key * Rows) + r), start + (key * Rows) + r));
        });
      }
      return kept;
    }
    return weights;
  }

  AttentionInputs<T> in_;
  std::size_t first_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  T positions_[Rows]{};
};

/// Calls `body(block)` for each block of queries.
template <AttentionSizes S, class T, class Body>
CONSTGRAD_INLINE constexpr void for_each_query_block(const AttentionInputs<T>& inputs, Body body) {
  for_each_block<S.queries, query_block>([&]<std::size_t Rows>(Constant<Rows>, std::size_t start) {
    body(QueryBlock<T, S, Rows>(inputs, Rows == query_block ? start + (S.queries % query_block) : 0));
  });
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::kernels
