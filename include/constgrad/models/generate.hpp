// Choosing tokens: greedy, by temperature, among the top k, and by beam search. Nothing here allocates.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <limits>
#include <span>
#include <utility>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/core/input_error.hpp"
#include "constgrad/core/random.hpp"
#include "constgrad/ops/elementary.hpp"
#include "constgrad/ops/softmax.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// Something that gives scores for the next token, like `Decoder`.
template <class D>
concept TokenScorer = requires(D& decoder) {
  requires Data<std::remove_cvref_t<decltype(decoder.feed(0))>>;
  { decoder.length() } -> std::convertible_to<std::size_t>;
  { D::context } -> std::convertible_to<std::size_t>;
};

struct SamplingOptions {
  double temperature = 1;  // 0 is greedy.
  std::size_t top_k = 0;   // If positive, only the best k tokens, and those tied with the last of them.
  int end = -1;            // The token that ends a sequence, if any.
};

namespace detail {

/// A bound that only the `k` largest scores reach, and those tied with the last of them. It is found bit by bit, since
/// sorting would need a copy of them all.
template <class Scores, class T = typename Scores::value_type>
T top_bound(const Scores& scores, std::size_t k) {
  // Keys rise with the numbers that they stand for.
  using Key = simd::Word<T>;
  constexpr Key sign = simd::Pack<T, 1>::sign_bit;
  const auto number_of = [](Key key) { return std::bit_cast<T>(key >= sign ? key - sign : ~key); };

  Key found = 0;
  for (Key bit = sign; bit != 0; bit /= 2) {
    const T bound = number_of(found | bit);
    const T below = kernels::reduce<T, Scores::size()>(
        [&](auto lanes, std::size_t i) { return select(lanes.load(scores.data() + i) < bound, 1, 0); });
    const std::size_t reaching = Scores::size() - static_cast<std::size_t>(below);
    if (reaching == k) return bound;
    if (reaching > k) found |= bit;
  }
  return number_of(found);
}

struct SamplingWeights {
  constexpr auto operator()(auto scores, auto top, auto floor, auto temperature) const {
    return constgrad::where(scores < floor, 0, constgrad::exp((scores - top) / temperature));
  }
};

/// The position at which the running sum of the weights passes `left`, which loses the weights before it. If rounding
/// leaves a remainder, it is the largest weight's.
std::size_t drawn_from(const Data auto& weights, double& left) {
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (left < static_cast<double>(weights[i])) return i;
    left -= static_cast<double>(weights[i]);
  }
  return constgrad::argmax(weights);
}

}  // namespace detail

/// Draws a token from softmax(scores / temperature).
template <Data Scores>
int sample(const Scores& scores, const SamplingOptions& sampling, Random& random) {
  using T = typename Scores::value_type;
  if (!(sampling.temperature >= 0)) detail::reject_input("constgrad: the temperature is negative");
  const T top = constgrad::max(scores);
  if (!simd::is_finite(top)) detail::reject_input("constgrad: the scores are not finite");
  if (static_cast<T>(sampling.temperature) == 0) return static_cast<int>(constgrad::argmax(scores));
  const bool limited = sampling.top_k > 0 && sampling.top_k < Scores::size();
  const T floor = limited ? detail::top_bound(scores, sampling.top_k) : std::numeric_limits<T>::lowest();

  // A block of tokens at a time, so that the stack hardly grows with the vocabulary.
  constexpr std::size_t block = 256;
  const auto weights_of = [&]<std::size_t Count>(kernels::Constant<Count>, std::size_t first) {
    const auto some = constgrad::view<Count>(scores.data() + first);
    return constgrad::evaluate(detail::SamplingWeights{}, some, top, floor, static_cast<T>(sampling.temperature));
  };
  Tensor<T, kernels::divide_up(Scores::size(), block)> totals;
  kernels::for_each_block<Scores::size(), block>(
      [&](auto count, std::size_t first) { totals[first / block] = constgrad::sum(weights_of(count, first)); });

  double left = random.uniform<double>() * static_cast<double>(constgrad::sum(totals));
  const std::size_t chosen = detail::drawn_from(totals, left);
  std::size_t token = chosen * block;
  kernels::for_each_block<Scores::size(), block>([&](auto count, std::size_t first) {
    if (first == chosen * block) token += detail::drawn_from(weights_of(count, first), left);
  });
  return static_cast<int>(token);
}

namespace detail {

template <class D>
void check_room(const D& decoder, std::size_t prompt, std::size_t output) {
  if (prompt == 0) reject_input("constgrad: the prompt is empty. Give it at least a start token");
  // The last token is chosen and not fed.
  detail::checked_index("the last position of prompt and output,",
                        decoder.length() + prompt + (output == 0 ? 0 : output - 1) - 1, D::context);
}

}  // namespace detail

/// Feeds the prompt, then fills `output` until it is full or the end token comes, which is not stored. Returns the part
/// that was filled. If the two cannot fit the context it throws `std::out_of_range` before starting.
template <TokenScorer D>
std::span<int> generate(D& decoder, std::span<const int> prompt, std::span<int> output, const SamplingOptions& sampling,
                        Random& random) {
  detail::check_room(decoder, prompt.size(), output.size());
  for (const int token : prompt.first(prompt.size() - 1)) decoder.feed(token);
  int token = prompt.back();
  for (std::size_t count = 0; count < output.size(); ++count) {
    token = constgrad::sample(decoder.feed(token), sampling, random);
    if (token == sampling.end) return output.first(count);
    output[count] = token;
  }
  return output;
}

/// Keeps the `Beams` likeliest sequences at each step. It holds twice that many decoders, so keep it on the heap.
template <TokenScorer D, std::size_t Beams>
  requires(Beams > 0) && std::copy_constructible<D> &&
          requires(D& decoder) { decoder.follow(decoder), decoder.scores(); }
class BeamSearch {
 public:
  explicit BeamSearch(const D& decoder) : BeamSearch(decoder, std::make_index_sequence<2 * Beams>{}) {}

  /// Like `generate`, going on from where `start` is. The winner has the highest log-probability over
  /// length^`length_penalty`.
  std::span<int> operator()(const D& start, std::span<const int> prompt, std::span<int> output, int end,
                            double length_penalty = 1) {
    detail::check_room(start, prompt.size(), output.size());
    for (Beam& beam : beams_) beam.decoder = start;
    for (const int token : prompt) beams_[0].decoder.feed(token);
    beams_[0].score = 0;
    Beam* live = &beams_[0];
    Beam* next = &beams_[Beams];
    std::size_t live_count = 1;
    std::size_t finished = 0;
    double best_score = 0;
    std::span<int> best = output.first(0);
    for (std::size_t length = 0; length < output.size() && live_count > 0 && finished < Beams; ++length) {
      const bool last = length + 1 == output.size();
      const std::size_t count = choose(std::span(live, live_count));
      live_count = 0;
      for (std::size_t rank = 0; rank < count && live_count < Beams; ++rank) {
        const auto& [score, from, token] = choices_[rank];
        if (token != end && !last) {
          extend(next[live_count++], choices_[rank], length);
        } else if (rank < Beams) {
          const double normalized = score / constgrad::pow(static_cast<double>(length + 1), length_penalty);
          if (finished++ > 0 && normalized <= best_score) continue;
          best_score = normalized;
          best = output.first(token == end ? length : length + 1);
          std::copy_n(from->tokens.begin(), length, output.begin());
          output[length] = token;
        }
      }
      std::swap(live, next);
    }
    return best;
  }

 private:
  struct Beam {
    explicit Beam(const D& start) : decoder(start) {}
    D decoder;
    std::array<int, D::context> tokens{};
    double score = 0;
  };
  struct Choice {
    double score;
    const Beam* from;
    int token;
  };

  template <std::size_t... I>
  BeamSearch(const D& decoder, std::index_sequence<I...> /*beams*/)
      : beams_{Beam((static_cast<void>(I), decoder))...} {}

  /// Sorts the best continuations into `choices_`, and counts them. Each beam may end, hence twice as many as beams.
  std::size_t choose(std::span<const Beam> live) {
    std::size_t count = 0;
    for (const Beam& beam : live) {
      const auto& scores = beam.decoder.scores();
      const auto peak = constgrad::max(scores);
      const auto excess = constgrad::log(kernels::sum_of_exp<ShapeOf<decltype(scores)>::size>(scores.data(), peak));
      for (std::size_t token = 0; token < scores.size(); ++token) {
        const double score = beam.score + static_cast<double>(scores[token] - peak - excess);
        if (count == choices_.size() && !(score > choices_.back().score)) continue;
        std::size_t place = count < choices_.size() ? count++ : count - 1;
        for (; place > 0 && score > choices_[place - 1].score; --place) choices_[place] = choices_[place - 1];
        choices_[place] = {score, &beam, static_cast<int>(token)};
      }
    }
    return count;
  }

  static void extend(Beam& beam, const Choice& choice, std::size_t length) {
    beam.decoder.follow(choice.from->decoder);
    beam.decoder.feed(choice.token);
    std::copy_n(choice.from->tokens.begin(), length, beam.tokens.begin());
    beam.tokens[length] = choice.token;
    beam.score = choice.score;
  }

  std::array<Beam, 2 * Beams> beams_;
  std::array<Choice, 2 * Beams> choices_{};
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
