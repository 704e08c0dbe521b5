// What `slice`, `item`, `part` and a parameter's `tensor()` give for something writable.
#pragma once

#include <concepts>
#include <cstddef>

#include "constgrad/core/tensor.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// Where the elements of a part lie in the whole, counted from its first: in blocks of `runs` runs of `run` elements.
struct Placement {
  std::size_t run = 1;
  std::size_t runs = 1;
  std::size_t run_stride = run;
  std::size_t block_stride = runs * run_stride;

  [[nodiscard]] constexpr std::size_t at(std::size_t i) const {
    return (i / run / runs * block_stride) + (i / run % runs * run_stride) + (i % run);
  }
};

/// Finds a part's elements in the memory that it was taken from, perhaps through other parts.
template <class T>
struct Locator {
  T* memory = nullptr;
  Placement placement = {};
  std::size_t first = 0;
  const Locator* outer = nullptr;  // In place of `memory`, for a part of a part.

  [[nodiscard]] constexpr T& at(std::size_t i) const {
    const std::size_t position = first + placement.at(i);
    return outer != nullptr ? outer->at(position) : memory[position];
  }
};

}  // namespace detail

/// A copy of some elements of a tensor. Writing to the call that makes it, as in `slice<0, 0, 2>(x) = y`, writes to
/// `x`.
///
/// That call returns a const temporary, which is how its members recognise it. A variable or a function's result made
/// from it is an ordinary copy, and never touches `x` again.
template <Element T, std::size_t... Sizes>
class TensorPart : public Tensor<T, Sizes...> {
  using Copy = Tensor<T, Sizes...>;

 public:
  constexpr TensorPart() = default;
  constexpr TensorPart(const TensorPart&) = default;

  /// `read(elements)` copies the elements that `locator` finds.
  CONSTGRAD_INLINE constexpr TensorPart(detail::Locator<T> locator, std::invocable<T*> auto read)
      : Copy(detail::Uninitialized{}), locator_(locator) {
    read(this->data());
  }

  using Copy::fill;
  using Copy::operator=;
  using Copy::operator[];
  using Copy::operator();
  constexpr TensorPart& operator=(const TensorPart&) & = default;
  constexpr const Copy& operator=(const Copy& /*tensor*/) const& {
    mistake::LostWrite<given_type<Copy>>::report();
    return *this;
  }
  constexpr const T& operator[](std::size_t position) && { return this->data()[position]; }
  constexpr const T& operator()(std::integral auto... indices) && { return Copy::operator()(indices...); }

  constexpr T& operator[](std::size_t position) const&& { return locator_.at(position); }
  constexpr T& operator()(std::integral auto... indices) const&& {
    return locator_.at(detail::flat_index(Shape<Sizes...>{}, indices...));
  }
  constexpr const Copy& operator=(const Copy& tensor) const&& {
    for (std::size_t i = 0; i < Copy::size(); ++i) locator_.at(i) = tensor[i];
    return tensor;  // NOLINT(bugprone-return-const-ref-from-parameter): both end with the statement.
  }
  constexpr void fill(T value) const&& {
    for (std::size_t i = 0; i < Copy::size(); ++i) locator_.at(i) = value;
  }

  /// For the engine.
  [[nodiscard]] constexpr const detail::Locator<T>* locator() const&& { return &locator_; }
  void locator() const& = delete;
  void locator() && = delete;

 private:
  detail::Locator<T> locator_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
