// A whole traced function as part of one step.
#pragma once

#include <array>
#include <cstddef>

#include "constgrad/run/program.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// The numbers that `run_subprogram` needs for its intermediate results.
template <class G, OperandSet Wanted>
inline constexpr std::size_t subprogram_size = Program<G, AddToInputs<Wanted>>::plan.workspace_size;

/// Runs a graph in the step's scratch memory on one pointer for each input, and adds to the gradients of the `Wanted`.
template <class G, OperandSet Wanted = 0, class T, class... Sources>
CONSTGRAD_FLATTEN constexpr void run_subprogram(Room<T> room, T* result, const T* seed,
                                                std::array<T*, sizeof...(Sources)> gradients, const Sources*... x) {
  Frame<T, 1, OperandInputs<const Sources*...>> frame{
      room.scratch, {result}, {boost::hana::make_basic_tuple(x...)}, gradients, seed};
  frame.tiles.window = room.window;
  Program<G, AddToInputs<Wanted>>::run(frame);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
