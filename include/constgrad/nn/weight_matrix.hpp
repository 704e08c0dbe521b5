// The weights of a linear layer, in the order that its kernels read fastest.
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/ops/reshape.hpp"
#include "constgrad/reflect/parameter.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// A `Parameter<T, Rows, Columns>` that is stored column by column.
template <Real T, std::size_t Rows, std::size_t Columns>
class TransposedParameter {
 public:
  using value_type = T;
  using Shape = constgrad::Shape<Rows, Columns>;
  static constexpr std::size_t rank = 2;
  static constexpr bool is_traced = true;

  constexpr TransposedParameter& operator=(const Tensor<T, Rows, Columns>& tensor) {
    return operator= <Tensor<T, Rows, Columns>>(tensor);
  }
  template <detail::DataOf<T, Rows, Columns> X>
  constexpr TransposedParameter& operator=(const X& data) {
    if (detail::overlap<T>(data.data(), size(), storage().data(), size()))
      detail::reject_input("constgrad: a weight matrix is assigned a view of its own storage");
    for (std::size_t i = 0; i < size(); ++i) at(i) = data[i];
    return *this;
  }

  [[nodiscard]] static constexpr std::size_t size() { return Shape::size; }
  [[nodiscard]] constexpr Tensor<T, Rows, Columns> tensor() const& {
    Tensor<T, Rows, Columns> copy{detail::Uninitialized{}};
    copy_to(copy.data());
    return copy;
  }
  [[nodiscard]] constexpr const TensorPart<T, Rows, Columns> tensor() & {
    return {{storage().data(), {1, Columns, Rows, 1}}, [this](T* copy) { copy_to(copy); }};
  }
  constexpr T& operator()(std::integral auto row, std::integral auto column) { return stored_(column, row); }
  constexpr const T& operator()(std::integral auto row, std::integral auto column) const {
    return stored_(column, row);
  }
  constexpr T& at(std::size_t position) { return stored_(position % Columns, position / Columns); }
  [[nodiscard]] constexpr const T& at(std::size_t position) const {
    return stored_(position % Columns, position / Columns);
  }
  constexpr auto storage() { return stored_.storage(); }
  [[nodiscard]] constexpr auto storage() const { return stored_.storage(); }
  constexpr auto operator[](std::size_t index) const { return traced()[index]; }

  /// The [Columns, Rows] matrix that is stored. `linear` reads this, and anything else a transposed copy.
  [[nodiscard]] constexpr const Parameter<T, Columns, Rows>& transposed() const { return stored_; }
  constexpr void bind(const detail::Source* source) { stored_.bind(source); }
  [[nodiscard]] constexpr detail::Tape* tape() const { return stored_.tape(); }
  [[nodiscard]] constexpr std::size_t slot() const { return stored_.slot(); }
  [[nodiscard]] constexpr auto traced() const { return constgrad::transpose(stored_); }

 private:
  constexpr void copy_to(T* row_major) const {
    kernels::transpose<T, kernels::Block{Columns, Rows, Rows, Columns}>(row_major, storage().data());
  }

  Parameter<T, Columns, Rows> stored_;
};

/// [Outputs, Inputs]. Vectors run along the outputs, unless those are too few to fill one and the inputs are many.
template <Real T, std::size_t Outputs, std::size_t Inputs>
using WeightMatrix = std::conditional_t<(Outputs <= 8 && Inputs >= 4 * Outputs) || Inputs <= 1 || Outputs <= 1,
                                        Parameter<T, Outputs, Inputs>, TransposedParameter<T, Outputs, Inputs>>;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
