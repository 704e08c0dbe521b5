// The operations that the engine adds to a graph by itself. They are defined in ops/, like all others.
#pragma once

#include "constgrad/core/shape.hpp"
#include "constgrad/core/tensor_part.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/expr/window.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::op {

struct Copy;
struct Gate;
struct GuardedSlope;
struct Select;

template <AnyShape Result>
struct Fill;

template <detail::Placement Where>
struct Overwrite;

template <detail::RowSplit Split, AxisFate Fate>
struct FreshRows;

template <detail::RowSplit Split>
struct PlaceRows;

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::op
