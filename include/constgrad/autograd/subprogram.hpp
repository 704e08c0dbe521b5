// A whole traced function as part of one step.
#pragma once

#include <array>
#include <cstddef>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/autograd/frame.hpp"
#include "constgrad/autograd/program.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The numbers that `run_subprogram` needs for its intermediate results.
template <class Trace, OperandSet Wanted>
inline constexpr std::size_t subprogram_size = Program<Trace, AddToInputs<Wanted>>::workspace_size();

/// Runs `Trace` on one pointer for each of its inputs, and adds to the gradients of the `Wanted` ones.
template <class Trace, OperandSet Wanted = 0, class T, class... Sources>
CONSTGRAD_FLATTEN constexpr void run_subprogram(T* workspace, T* result, const T* seed,
                                                std::array<T*, sizeof...(Sources)> gradients, const Sources*... x) {
  Frame<T, 1, OperandInputs<const Sources*...>> frame{workspace, {result}, {hana::make_basic_tuple(x...)}, gradients};
  Program<Trace, AddToInputs<Wanted>>::run(frame, seed);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
