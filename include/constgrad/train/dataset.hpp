// The caller's arrays as rows whose number is known only at run time. Nothing is copied.
#pragma once

#include <algorithm>
#include <cstddef>
#include <ranges>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "constgrad/core/tensor.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// Rows of shape `Sizes...`, one after another.
template <Element T, std::size_t... Sizes>
class Rows {
 public:
  using value_type = T;
  template <std::size_t Count>
  using Batch = Tensor<T, Count, Sizes...>;
  static constexpr std::size_t row_size = Shape<Sizes...>::size;

  explicit Rows(std::span<const T> numbers) : numbers_(numbers) { detail::whole_rows(numbers.size(), row_size); }

  [[nodiscard]] std::size_t size() const { return numbers_.size() / row_size; }

  /// All the numbers, for `quantize` and `Standardize::measure`.
  operator std::span<const T>() const { return numbers_; }

  /// `Count` rows from `first` on.
  template <std::size_t Count>
  [[nodiscard]] TensorView<const T, Count, Sizes...> at(std::size_t first) const {
    detail::checked_index("row", first + Count - 1, size());
    return constgrad::view<Count, Sizes...>(numbers_.data() + (first * row_size));
  }

  /// The given rows, after repeats of the first if they are fewer than `Count`. Unless they are adjacent, they are
  /// copied to `scratch`.
  template <std::size_t Count, std::size_t Room>
  TensorView<const T, Count, Sizes...> take(Batch<Room>& scratch, std::span<const std::size_t> chosen) const {
    const auto apart = [](std::size_t row, std::size_t next) { return next != row + 1; };
    if (chosen.size() == Count && std::ranges::adjacent_find(chosen, apart) == chosen.end())
      return at<Count>(chosen[0]);
    const std::size_t repeated = Count - chosen.size();
    for (std::size_t i = 0; i < Count; ++i) {
      const std::size_t next = i < repeated ? 0 : i - repeated;
      // Shuffled rows are rarely in the cache, and the processor cannot guess where the next one is.
      for (std::size_t byte = 0; next + 2 < chosen.size() && byte < row_size * sizeof(T); byte += 64)
        detail::prefetch(at<1>(chosen[next + 2]).data(), byte);
      std::copy_n(at<1>(chosen[next]).data(), row_size, &scratch[i * row_size]);
    }
    return constgrad::view<Count, Sizes...>(std::as_const(scratch).data());
  }

 private:
  std::span<const T> numbers_;
};

/// `rows<784>(pixels)`, or `rows<>(labels)`, over a vector, array, span or tensor that outlives the result.
template <std::size_t... Sizes, std::ranges::contiguous_range Range>
  requires std::ranges::borrowed_range<Range>
auto rows(Range&& numbers) {
  return Rows<std::ranges::range_value_t<Range>, Sizes...>(numbers);
}

template <class R>
inline constexpr bool is_rows = false;
template <class T, std::size_t... Sizes>
inline constexpr bool is_rows<Rows<T, Sizes...>> = true;

template <class R>
concept AnyRows = is_rows<R>;

/// Arrays with one row for each example: typically inputs and targets. They are the loss's arguments after the model.
template <AnyRows First, AnyRows... Rest>
class Dataset {
 public:
  Dataset(First first, Rest... rest) : arrays_(first, rest...) {
    if (((rest.size() != first.size()) || ...)) {
      std::string counts = std::to_string(first.size());
      (counts.append(" and ").append(std::to_string(rest.size())), ...);
      throw std::invalid_argument("constgrad: a dataset's arrays have different lengths: " + counts + " rows");
    }
  }

  [[nodiscard]] std::size_t size() const { return std::get<0>(arrays_).size(); }
  [[nodiscard]] const std::tuple<First, Rest...>& arrays() const { return arrays_; }

 private:
  std::tuple<First, Rest...> arrays_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
