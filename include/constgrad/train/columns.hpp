// The arguments of a loss as columns, from which any rows can be taken. `Rows` is one kind; here are the others.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "constgrad/expr/trace.hpp"
#include "constgrad/ops/dropout.hpp"
#include "constgrad/train/dataset.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Row numbers.
using Chosen = std::span<const std::size_t>;

/// What a column that copies nothing has for scratch.
struct NoScratch {};

/// A number or a model, which all rows share.
template <class X>
struct SharedColumn {
  template <std::size_t>
  using Batch = NoScratch;
  const X& shared;

  template <std::size_t>
  const X& take(NoScratch /*scratch*/, Chosen /*chosen*/) const {
    return shared;
  }
};

/// Gives each part of a batch a dropout key of its own.
struct KeyColumn {
  template <std::size_t>
  using Batch = NoScratch;
  DropoutKey key;
  std::size_t rank = 0;  // Of a process whose row numbers are its own.

  template <std::size_t>
  [[nodiscard]] DropoutKey take(NoScratch /*scratch*/, Chosen chosen) const {
    if (key == DropoutKey{}) return key;
    Random random{((std::uint64_t{key[1]} << 32U) | key[0]) ^ Random{(std::uint64_t{rank} << 40U) + chosen[0]}.next()};
    return dropout_key(random);
  }
};

template <class Column>
Column without_dropout(const Column& column) {
  return column;
}
inline KeyColumn without_dropout(KeyColumn /*column*/) { return {}; }

/// The argument that `Count` rows of a column make.
template <class Column, std::size_t Count>
using Taken = std::remove_cvref_t<decltype(std::declval<Column>().template take<Count>(
    std::declval<typename Column::template Batch<Count>&>(), Chosen{}))>;

/// The first size of an argument that is split into rows, and otherwise zero.
template <class X>
inline constexpr std::size_t row_count = Data<X> && ShapeOf<X>::rank > 0 && !is_key<X> ? ShapeOf<X>::extent(0) : 0;

/// A tagged tensor's rows, such as those of a padding mask.
template <class Tag, class Column>
struct TaggedColumn : Column {
  template <std::size_t Count>
  auto take(auto& scratch, Chosen chosen) const {
    return Tagged<Tag, Taken<Column, Count>>{Column::template take<Count>(scratch, chosen)};
  }
};

template <class X>
auto column_of(const X& x, [[maybe_unused]] std::size_t rank) {
  if constexpr (row_count<X> > 0) {
    const typename Spliced<ShapeOf<X>, 0, 1>::template of<Rows, ElementOf<X>> rows({x.data(), x.size()});
    if constexpr (requires { typename X::Untagged; }) {
      return TaggedColumn<typename X::tag, std::remove_const_t<decltype(rows)>>{rows};
    } else {
      return rows;
    }
  } else if constexpr (is_key<X>) {
    return KeyColumn{x, rank};
  } else {
    return SharedColumn<X>{x};
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
