// Shapes and tensors as text.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <algorithm>
#include <cstddef>
#include <ostream>
#include <span>
#include <sstream>
#include <string>
#include <type_traits>

#include "constgrad/core/shape.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/reflect/members.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// "[4, 3]"
template <class Sizes>
std::string shape_text(const Sizes& sizes) {
  std::string text = "[";
  for (const auto size : sizes) text.append(text.size() > 1 ? ", " : "").append(std::to_string(size));
  return text + "]";
}

/// Prints nested rows with aligned columns, as NumPy does. Of more than 1000 elements, each axis shows its ends.
template <class ElementAt>
class TensorPrinter {
 public:
  TensorPrinter(std::ostream& out, std::span<const std::size_t> sizes, std::size_t count, ElementAt element)
      : format_(out), sizes_(sizes), elides_(count > 1000), element_(element) {}

  std::string text() {
    print(0, 0);  // The first pass finds the width.
    text_.clear();
    print(0, 0);
    return text_;
  }

 private:
  void print(std::size_t axis, std::size_t position) {
    if (axis == sizes_.size()) return print_number(position);
    constexpr std::size_t edge = 3;
    const std::size_t inner_axes = sizes_.size() - axis - 1;
    const std::string separator =
        inner_axes == 0 ? ", " : std::string(1, ',').append(inner_axes, '\n').append(axis + 1, ' ');
    text_ += '[';
    for (std::size_t i = 0; i < sizes_[axis]; ++i) {
      if (i > 0) text_ += separator;
      if (elides_ && i == edge && sizes_[axis] > 2 * edge) {
        text_.append("...").append(separator);
        i = sizes_[axis] - edge;
      }
      print(axis + 1, (position * sizes_[axis]) + i);
    }
    text_ += ']';
  }

  void print_number(std::size_t position) {
    std::ostringstream number;
    number.flags(format_.flags());
    number.precision(format_.precision());
    number << +element_(position);
    const std::string digits = number.str();
    width_ = std::max(width_, digits.size());
    text_.append(width_ - digits.size(), ' ').append(digits);
  }

  const std::ostream& format_;
  std::span<const std::size_t> sizes_;
  bool elides_;
  ElementAt element_;
  std::size_t width_ = 0;
  std::string text_;
};

}  // namespace detail

template <std::size_t... Sizes>
std::ostream& operator<<(std::ostream& out, Shape<Sizes...> /*shape*/) {
  return out << detail::shape_text(Shape<Sizes...>::sizes);
}

/// A tensor, view or parameter. Numbers follow the stream's precision and flags.
template <class X>
  requires Data<X> || detail::ModelTensor<X>
std::ostream& operator<<(std::ostream& out, const X& x) {
  const auto element = [&](std::size_t position) {
    if constexpr (Data<X>) {
      return x[position];
    } else {
      return x.at(position);
    }
  };
  return out << detail::TensorPrinter(out, X::Shape::sizes, X::size(), element).text();
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
