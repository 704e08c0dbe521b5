// A batch in shards. Shapes are static, so the loss is compiled for a few numbers of rows, and those cover any batch.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <tuple>
#include <vector>

#include "constgrad/autograd/weighed.hpp"
#include "constgrad/optim/flat_layout.hpp"
#include "constgrad/train/columns.hpp"
#include "constgrad/train/combination.hpp"
#include "constgrad/train/team.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

template <std::size_t Count, class Loss, class M, class... Columns>
using ShardTrace = TraceOf<Weighed<Loss, Count>, M, Taken<Columns, Count>...>;

/// The multiply-adds of a training step for each row.
template <class Loss, class M, class... Columns>
inline constexpr std::size_t row_work = 3 * Program<ShardTrace<1, Loss, M, Columns...>>::plan.multiply_adds;

/// The rows of a shard. Shards are as many as leave each one using a weight 64 times, but at least two.
constexpr std::size_t shard_rows(std::size_t batch, std::size_t work_of_row, std::size_t weights) {
  const std::size_t worthwhile = batch * work_of_row / (std::max<std::size_t>(weights, 1) * 3 * 64);
  return kernels::divide_up(batch, std::bit_floor(std::clamp<std::size_t>(worthwhile, 2, 64)));
}

/// Covers `count` rows with shards of the `Sizes`, largest first, and calls `body(Constant<size>, first row)` for those
/// that fall to one of `workers`. A size of zero is passed over.
template <std::size_t... Sizes, class Body>
void for_each_shard(std::size_t count, std::size_t worker, std::size_t workers, Body body) {
  std::size_t first = 0;
  const auto cover = [&]<std::size_t Size>([[maybe_unused]] kernels::Constant<Size> size) {
    if constexpr (Size > 0) {
      for (; first + Size <= count; first += Size) {
        if (((2 * first) + Size) * workers / (2 * count) == worker) body(size, first);
      }
    }
  };
  (cover(kernels::Constant<Sizes>{}), ...);
}

/// One thread's memory, and the loss on a shard of `Rows`, of `Rest` or of one row.
template <std::size_t Rows, std::size_t Rest, class Loss, class M, class... Columns>
class ShardWorker {
  using T = NumberOrFloat<M>;
  static constexpr std::size_t most = std::max<std::size_t>(Rows, 2);
  template <std::size_t Count>
  using Trace = ShardTrace<Count, Loss, M, Columns...>;

 public:
  template <std::size_t Count>
  Partial<T> loss(const M& model, Chosen chosen, const Columns&... columns) {
    return on_rows<Count>(
        [&](const auto&... x) { return detail::partial_loss<Trace<Count>>(workspace_.data(), model, x...); }, chosen,
        columns...);
  }

  /// Adds to a gradient in the flat layout.
  template <std::size_t Count>
  Partial<T> add_gradient(T* gradient, bool sums, const M& model, Chosen chosen, const Columns&... columns) {
    const auto tensors = flat_addresses<M>(gradient);
    return on_rows<Count>(
        [&](const auto&... x) {
          return detail::add_partial_gradient<Trace<Count>>(workspace_.data(), tensors, sums, model, x...);
        },
        chosen, columns...);
  }

  /// Lets `combination` compare these rows, in groups, with each alone.
  void measure(Combination& combination, const M& model, Chosen chosen, const Columns&... columns) {
    std::vector<Partial<T>> apart(most);
    for (std::size_t first = 0; first < chosen.size(); first += most) {
      const Chosen group = chosen.subspan(first, std::min(most, chosen.size() - first));
      for (std::size_t i = 0; i < most; ++i) {
        apart[i] = i < group.size() ? loss<1>(model, group.subspan(i, 1), detail::without_dropout(columns)...)
                                    : apart[i % group.size()];
      }
      combination.observe<T>(loss<most>(model, group, detail::without_dropout(columns)...), apart);
    }
  }

 private:
  template <std::size_t Count>
  Partial<T> on_rows(auto action, Chosen chosen, const Columns&... columns) {
    return std::apply([&](auto&... room) { return action(columns.template take<Count>(room, chosen)...); }, scratch_);
  }

  std::tuple<typename Columns::template Batch<most>...> scratch_;
  Workspace<T, std::max({partial_workspace_size<Trace<most>>, partial_workspace_size<Trace<Rest == 0 ? 1 : Rest>>,
                         partial_workspace_size<Trace<1>>})>
      workspace_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
