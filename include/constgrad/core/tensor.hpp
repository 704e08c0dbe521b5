// Data with a static shape: owned by `Tensor`, borrowed by `TensorView`.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/core/input_error.hpp"
#include "constgrad/core/literal.hpp"
#include "constgrad/core/mistakes.hpp"
#include "constgrad/core/shape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// The types that the library computes in.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// The types that a tensor holds: integers serve as labels, and `bool` as masks.
template <class T>
concept Element = Real<std::remove_const_t<T>> || std::integral<T>;

/// A `Tensor` or a `TensorView`.
template <class X>
concept Data = requires(const X& x) {
  typename X::Shape;
  { x.data() } -> std::convertible_to<const typename X::value_type*>;
};

namespace detail {

inline constexpr std::size_t cache_line = CONSTGRAD_VECTOR_PLATFORM ? 64 : 1;

/// Whole cache lines are aligned, so that no vector load straddles two. Alignment never adds to the size.
template <class T, std::size_t Count>
inline constexpr std::size_t alignment = cache_line > 1 && Count * sizeof(T) % cache_line == 0 ? cache_line
                                                                                               : alignof(T);

/// The length of a storage array. A zero size is reported here, where every tensor passes. The report names no
/// shape, so that it comes once however many tensors one zero spoils; the lines before it show the first.
template <std::size_t... Sizes>
inline constexpr std::size_t storage_size =
    decltype(require<((Sizes > 0) && ...), mistake::ZeroSize<given<0>>>())::value ? Shape<Sizes...>::size : 1;

struct Uninitialized {};

/// Whether two arrays share an element.
template <class T>
CONSTGRAD_INLINE constexpr bool overlap(const T* a, std::size_t a_size, const T* b, std::size_t b_size) {
  if (std::is_constant_evaluated()) {
    // Here, pointers into different objects have no order.
    bool found = false;
    for (std::size_t i = 0; i < a_size; ++i) found = found || a + i == b;
    for (std::size_t i = 0; i < b_size; ++i) found = found || b + i == a;
    return found;
  }
  const auto a_start = reinterpret_cast<std::uintptr_t>(a);
  const auto b_start = reinterpret_cast<std::uintptr_t>(b);
  return a_start < b_start + (b_size * sizeof(T)) && b_start < a_start + (a_size * sizeof(T));
}

/// Copies between arrays that may overlap.
template <std::size_t Count, class T>
constexpr void move_elements(T* destination, const T* source) {
  if (detail::overlap<T>(source, Count, destination, 1)) {
    for (std::size_t i = Count; i-- > 0;) destination[i] = source[i];
  } else {
    for (std::size_t i = 0; i < Count; ++i) destination[i] = source[i];
  }
}

/// A tensor or view with these elements and sizes.
template <class X, class T, std::size_t... Sizes>
concept DataOf = Data<X> && std::same_as<typename X::value_type, T> && std::same_as<typename X::Shape, Shape<Sizes...>>;

}  // namespace detail

template <Element T, std::size_t... Sizes>
class Tensor;

/// Row-major elements in the caller's memory, at any alignment. `T` is const for a read-only view.
template <Element T, std::size_t... Sizes>
class TensorView {
 public:
  using value_type = std::remove_const_t<T>;
  using Shape = constgrad::Shape<Sizes...>;
  static constexpr std::size_t rank = Shape::rank;

  constexpr explicit TensorView(T* data) : data_(data) {}
  template <class X>
    requires Data<std::remove_const_t<X>> && std::same_as<typename X::Shape, Shape> &&
             std::convertible_to<decltype(std::declval<X&>().data()), T*>
  constexpr TensorView(X& tensor) : data_(tensor.data()) {}
  /// A part is a temporary copy, which the view would outlive.
  template <std::derived_from<Tensor<value_type, Sizes...>> X>
    requires std::is_const_v<T>
  TensorView(const X&& temporary) = delete;

  constexpr TensorView(const TensorView&) = default;

  /// Copies the elements of a tensor, or of a view that may overlap this one.
  constexpr void assign(const detail::DataOf<value_type, Sizes...> auto& other) const
    requires(!std::is_const_v<T>)
  {
    detail::move_elements<Shape::size>(data_, other.data());
  }

  /// Assigning to a writable view writes to the memory that it shows.
  constexpr const TensorView& operator=(const Tensor<value_type, Sizes...>& tensor) const
    requires(!std::is_const_v<T>)
  {
    return assign(tensor), *this;
  }
  template <detail::DataOf<T, Sizes...> Other>
    requires(!std::same_as<Other, TensorView>)
  constexpr const TensorView& operator=(const Other& other) const {
    return assign(other), *this;
  }
  /// A read-only view is pointed at other memory. Between writable ones, `=` could mean either.
  constexpr TensorView& operator=(const TensorView&)
    requires std::is_const_v<T>
  = default;

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment)
  constexpr const TensorView& operator=(const TensorView& /*other*/) const
    requires(!std::is_const_v<T>)
  {
    mistake::ViewAssignment<given_type<TensorView>>::report();
    return *this;
  }

  [[nodiscard]] static constexpr std::size_t size() { return Shape::size; }
  [[nodiscard]] constexpr T* data() const { return data_; }
  [[nodiscard]] constexpr T* begin() const { return data_; }
  [[nodiscard]] constexpr T* end() const { return data_ + size(); }
  /// The element at a row-major position.
  constexpr T& operator[](std::size_t position) const { return data_[position]; }
  constexpr T& operator()(std::integral auto... indices) const {
    return data_[detail::flat_index(Shape{}, indices...)];
  }

 private:
  static_assert(detail::storage_size<Sizes...> > 0);
  T* data_;
};

/// Row-major elements, held by value and zero by default.
template <Element T, std::size_t... Sizes>
class Tensor {
 public:
  using value_type = T;
  using Shape = constgrad::Shape<Sizes...>;
  static constexpr std::size_t rank = Shape::rank;

  constexpr Tensor() : elements_{} {}
  constexpr explicit Tensor(detail::Uninitialized /*tag*/) {}

  /// `Tensor<float, 3>{2, 3, -1}`
  template <detail::LiteralFor<T>... Numbers>
    requires(rank <= 1 && sizeof...(Numbers) > 0)
  constexpr Tensor(Numbers... numbers) : elements_{} {
    T* next = elements_;
    detail::Literal<T, Shape::size>(numbers...).copy_to(next);
  }

  /// `Tensor<float, 2, 2>{{{1, 2}, {3, 4}}}`
  template <std::size_t Length>
  constexpr Tensor(const typename detail::Item<T, Sizes...>::type (&items)[Length]) : elements_{} {
    if constexpr (decltype(detail::require_lengths<Shape::extent(0), Length>())::value) {
      T* next = elements_;
      for (const auto& item : items) item.copy_to(next);
    }
  }

  /// The same with one pair of braces less, for two rows or more.
  template <std::size_t... Lengths>
    requires(rank == 2 && sizeof...(Lengths) >= 2)
  constexpr Tensor(const detail::Literal<T> (&... rows)[Lengths]) : elements_{} {
    T* next = elements_;
    detail::Literal<T, Sizes...>(rows...).copy_to(next);
  }

  /// Copies a view, or converts the elements of another type.
  template <Data Other>
  constexpr explicit(!std::same_as<typename Other::value_type, T>) Tensor(const Other& other) {
    using Problem = mistake::Assignment<expected<Sizes...>, typename Other::Shape::template as<given>>;
    if constexpr (decltype(detail::require<std::same_as<typename Other::Shape, Shape>, Problem>())::value) {
      for (std::size_t i = 0; i < size(); ++i) elements_[i] = static_cast<T>(other.data()[i]);
    }
  }

  constexpr Tensor(const Tensor&) = default;
  constexpr Tensor& operator=(const Tensor&) & = default;
  constexpr Tensor& operator=(const detail::DataOf<T, Sizes...> auto& other) & {
    detail::move_elements<Shape::size>(+elements_, other.data());
    return *this;
  }
  /// A temporary is read-only, because nothing could see a write to it.
  template <class Other>
  constexpr Tensor& operator=(const Other& /*other*/) && {
    mistake::LostWrite<given_type<Other>>::report();
    return *this;
  }

  [[nodiscard]] static constexpr std::size_t size() { return Shape::size; }
  [[nodiscard]] constexpr T* data() { return elements_; }
  [[nodiscard]] constexpr const T* data() const { return elements_; }
  [[nodiscard]] constexpr T* begin() { return elements_; }
  [[nodiscard]] constexpr const T* begin() const { return elements_; }
  [[nodiscard]] constexpr T* end() { return elements_ + size(); }
  [[nodiscard]] constexpr const T* end() const { return elements_ + size(); }

  /// The element at a row-major position.
  constexpr T& operator[](std::size_t position) & { return elements_[position]; }
  constexpr const T& operator[](std::size_t position) const& { return elements_[position]; }
  constexpr T& operator()(std::integral auto... indices) & {
    return elements_[detail::flat_index(Shape{}, indices...)];
  }
  constexpr const T& operator()(std::integral auto... indices) const& {
    return elements_[detail::flat_index(Shape{}, indices...)];
  }

  constexpr void fill(T value) & {
    for (T& element : elements_) element = value;
  }
  template <class Number>
  constexpr void fill(Number /*value*/) && {
    mistake::LostWrite<given_type<Number>>::report();
  }

  /// True when all elements are equal. `cg::equal` compares element by element.
  friend constexpr bool operator==(const Tensor& a, const Tensor& b) {
    for (std::size_t i = 0; i < size(); ++i) {
      if (a[i] != b[i]) return false;
    }
    return true;
  }

 private:
  alignas(detail::alignment<T, Shape::size>) T elements_[detail::storage_size<Sizes...>];
};

/// `view<32, 784>(pointer)`: a tensor over the caller's memory, without a copy.
template <std::size_t... Sizes, Element T>
constexpr TensorView<T, Sizes...> view(T* data) {
  return TensorView<T, Sizes...>(data);
}

/// The same over the first elements of a vector, array or span, which must have enough of them.
template <std::size_t... Sizes, class Range>
  requires requires(Range&& range) { std::span(static_cast<Range&&>(range)).data(), range.size(); } &&
           std::ranges::borrowed_range<Range>
constexpr auto view(Range&& range) {
  detail::checked_index("the view's last element", Shape<Sizes...>::size - 1, range.size());
  return constgrad::view<Sizes...>(range.data());
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
