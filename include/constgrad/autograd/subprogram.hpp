// A whole traced function as part of one step.
#pragma once

#include <array>
#include <cstddef>

#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/autograd/frame.hpp"
#include "constgrad/autograd/program.hpp"

namespace constgrad::inline CONSTGRAD_TARGET::detail {

/// Runs `Trace` on one pointer for each of its inputs, and adds to the gradients of the `Wanted` ones. Its intermediate
/// results are on the stack.
template <class Trace, OperandSet Wanted = 0, class T, class... Sources>
CONSTGRAD_FLATTEN constexpr void run_subprogram(T* result, const T* seed, std::array<T*, sizeof...(Sources)> gradients,
                                                const Sources*... x) {
  using Workspace = WorkspaceFor<Trace, AddToInputs<Wanted>>;
  if constexpr (fits_stack<sizeof(Workspace)>) {
    Workspace workspace;
    Frame<T, 1, OperandInputs<const Sources*...>> frame{
        workspace.data(), {result}, {hana::make_basic_tuple(x...)}, gradients};
    Program<Trace, AddToInputs<Wanted>>::run(frame, seed);
  }
}

}  // namespace constgrad::inline CONSTGRAD_TARGET::detail
