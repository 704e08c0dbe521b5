// Running a language model one token at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <tuple>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/nn/multihead_attention.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

template <class M>
concept Translates = requires {
  typename M::CacheShape;
  std::declval<M>().source;
};

/// The scores after one more token, and that token's keys and values in each layer.
struct DecodeToken {
  template <class M, class Cache, class Memory, class Length>
  constexpr auto operator()(const M& model, const auto& token, const Cache& cache, const Length& length,
                            const Memory& memory, const Length& memory_length) const {
    using Fresh = Value<NumberOf<M>, 1, width_of<Cache>>;
    std::array<Fresh, ShapeOf<Cache>::extent(0)> fresh;
    std::size_t calls = 0;
    const Decoding<Cache, Memory, Length, Fresh> step{cache, length, memory, memory_length, fresh.data(), &calls};
    const auto scores = [&] {
      if constexpr (Translates<M>) {
        return model.decode(token, memory, step);
      } else {
        return model.forward(token, step);
      }
    }();
    return std::tuple{scores, std::apply([](const auto&... rows) { return constgrad::concat(rows...); }, fresh)};
  }
};

struct Remember {
  constexpr auto operator()(const auto& model, const auto& tokens, const auto& length) const {
    return model.remember(tokens, constgrad::padding(constgrad::positions(tokens) >= length));
  }
};

}  // namespace detail

/// Feeds a `GPT` or `Translator` token by token, with a key-value cache of fixed size. It never allocates, and is
/// large: keep it static or on the heap. The model must outlive it, and may be shared.
template <AnyModule M>
class Decoder {
  using T = NumberOf<M>;
  using Cache = typename M::CacheShape::template of<Tensor, T>;
  using Memory = std::conditional_t<detail::Translates<M>, Cache, Tensor<T>>;
  using Step = detail::TraceOf<detail::DecodeToken, M, Tensor<int, 1>, Cache, int, Memory, int>;
  static constexpr std::size_t layers = M::CacheShape::extent(0);
  static constexpr std::size_t pair = M::CacheShape::extent(2);

 public:
  using Scores = Tensor<T, M::vocabulary>;
  static constexpr std::size_t context = M::context;

  explicit Decoder(const M& model) : model_(&model) {}

  [[nodiscard]] std::size_t length() const { return length_; }
  /// For the token after those fed so far.
  [[nodiscard]] const Scores& scores() const { return scores_; }
  void reset() { length_ = 0; }

  /// Starts a translation of `source`.
  void encode(std::span<const int> source)
    requires detail::Translates<M>
  {
    detail::checked_index("source length", source.size(), context + 1);
    Tensor<int, context> tokens;
    std::copy(source.begin(), source.end(), tokens.begin());
    constgrad::evaluate(workspace_, memory_, detail::Remember{}, *model_, tokens, static_cast<int>(source.size()));
    memory_length_ = source.size();
    reset();
  }

  /// Throws `std::out_of_range` for an unknown token or a full cache, and then nothing has changed.
  const Scores& feed(int token) {
    detail::checked_index("position", length_, context);
    detail::run_forward<Step>(workspace_.data(), std::array{scores_.data(), fresh_.data()}, *model_,
                              Tensor<int, 1>{token}, cache_, static_cast<int>(length_), memory_,
                              static_cast<int>(memory_length_));
    for (std::size_t layer = 0; layer < layers; ++layer)
      std::copy_n(&fresh_(layer, 0), pair, &cache_(layer, length_, 0));
    ++length_;
    return scores_;
  }

  /// Continues from where another decoder of the same source is, copying only the rows in use.
  void follow(const Decoder& other) {
    for (std::size_t layer = 0; layer < layers; ++layer)
      std::copy_n(&other.cache_(layer, 0, 0), other.length_ * pair, &cache_(layer, 0, 0));
    length_ = other.length_;
    scores_ = other.scores_;
  }

 private:
  static constexpr std::size_t workspace_size() {
    if constexpr (detail::Translates<M>) {
      return std::max(detail::WorkspaceFor<Step>::size,
                      detail::WorkspaceFor<detail::TraceOf<detail::Remember, M, Tensor<int, context>, int>>::size);
    }
    return detail::WorkspaceFor<Step>::size;
  }

  const M* model_;
  std::size_t length_ = 0;
  std::size_t memory_length_ = 0;
  Scores scores_;
  Cache cache_;
  Memory memory_;
  Tensor<T, layers, pair> fresh_;  // The keys and values of the token being fed.
  Workspace<T, workspace_size()> workspace_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
