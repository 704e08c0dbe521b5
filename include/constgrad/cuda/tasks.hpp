// What each GPU thread does. None of it names CUDA, so the host can run it too.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "constgrad/autograd/weighed.hpp"
#include "constgrad/nn/initialize.hpp"
#include "constgrad/nn/queries.hpp"
#include "constgrad/optim/train_step.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace cuda {

/// Rows of shape `Sizes...` in the GPU's memory, one after another.
template <Element T, std::size_t... Sizes>
struct Rows {
  using Row = Tensor<T, Sizes...>;
  using BatchOfOne = Tensor<T, 1, Sizes...>;
  const T* data;
  std::size_t count;

  /// A copy, which a thread holds in registers.
  [[nodiscard]] constexpr Row operator[](std::size_t row) const {
    return constgrad::view<Sizes...>(data + (row * Row::size()));
  }
  [[nodiscard]] constexpr BatchOfOne batch_of_one(std::size_t row) const {
    return constgrad::view<1, Sizes...>(data + (row * Row::size()));
  }
};

template <class R>
concept AnyRows = requires { typename R::BatchOfOne; };

}  // namespace cuda

namespace detail {

template <class M, class R, class T>
CONSTGRAD_INLINE constexpr void predict_row(std::size_t row, const M& model, R inputs, T* outputs) {
  const auto y = model(inputs.batch_of_one(row));
  kernels::copy<T, kernels::Block{1, decltype(y)::size()}>(outputs + (row * y.size()), y.data());
}

/// A member of a population takes its own row of `Rows`, and all of any other argument.
template <class X>
CONSTGRAD_INLINE constexpr auto argument_for([[maybe_unused]] std::size_t member, const X& x) {
  if constexpr (cuda::AnyRows<X>) {
    return x[member];
  } else {
    return x;
  }
}

template <class M, class O>
struct Member {
  M model;
  O optimizer;
  NumberOrFloat<M> loss;
};

struct StartMember {
  template <class M, class O>
  constexpr void operator()(std::size_t i, Member<M, O>* members, std::uint64_t seed,
                            typename O::Options options) const {
    members[i] = {M{}, O(options), 0};
    constgrad::initialize(members[i].model, seed + i);
  }
};

template <class Loss>
struct TrainMember {
  template <class M, class O, class... X>
  CONSTGRAD_INLINE constexpr void operator()(std::size_t i, Member<M, O>* members, std::size_t steps,
                                             const X&... x) const {
    Member<M, O> member = members[i];
    [&](const auto... own) CONSTGRAD_LAMBDA {
      for (; steps > 0; --steps) member.loss = constgrad::train_step(Loss{}, member.model, member.optimizer, own...);
    }(detail::argument_for(i, x)...);
    members[i] = member;
  }
};

/// Data-parallel training. Threads sum over their rows, then warps over their threads, then one thread for each
/// number over the warps. The order is fixed, so equal batches give equal bits.
template <class M>
struct RowSums {
  using T = NumberOrFloat<M>;
  // A gradient in the flat layout, and then the loss, each times its count of terms; and that count.
  static constexpr std::size_t loss_at = flat_layout<M>.size;
  static constexpr std::size_t count_at = loss_at + 1;
  static constexpr std::size_t size = loss_at + 2;

  template <class Loss, class... R>
  using Trace = TraceOf<Weighed<Loss, 1>, M, typename R::BatchOfOne...>;

  /// Adds every `threads`-th row from `thread` on.
  template <class Loss, class... R>
  CONSTGRAD_INLINE static constexpr void add_rows(Tensor<T, size>& sums, std::size_t thread, std::size_t threads,
                                                  std::size_t rows, const M& model, R... arrays) {
    Workspace<T, partial_workspace_size<Trace<Loss, R...>>> workspace;
    for (std::size_t row = thread; row < rows; row += threads) {
      const Partial<T> part = detail::add_partial_gradient<Trace<Loss, R...>>(
          workspace.data(), flat_addresses<M>(sums.data()), false, model, arrays.batch_of_one(row)...);
      if (part.count != 0) sums[loss_at] += part.loss * part.count;
      sums[count_at] += part.count;
    }
  }

  /// Adds the sums of all warps into those of the first.
  struct OverWarps {
    constexpr void operator()(std::size_t i, T* sums, std::size_t warps) const {
      T total = sums[i];
      for (std::size_t warp = 1; warp < warps; ++warp) total += sums[(warp * size) + i];
      sums[i] = total;
    }
  };

  /// Each of `threads` calls this. `sum_all(x)` returns the sum of their numbers, once all have called it.
  template <class O, class SumAll>
  static constexpr void step(std::size_t thread, std::size_t threads, Member<M, O>& member, T* sums, SumAll sum_all) {
    const Share<1> share{loss_at * thread / threads, loss_at * (thread + 1) / threads};
    const auto sum_of = [&](auto term) {
      T total = 0;
      for (std::size_t i = share.first; i < share.last; ++i) total += term(sums[i]);
      return sum_all(total);
    };
    const T loss = sums[loss_at] / sums[count_at];
    const bool finite = sum_of([](T x) { return simd::is_finite(x) ? T{0} : T{1}; }) == 0 && simd::is_finite(loss);
    if (thread == 0) member.loss = member.optimizer.begin_step(finite) ? loss : simd::not_a_number<T>();
    if (!finite) return;
    sum_all(T{0});  // The others wait for the first thread's change to the optimizer.
    const auto squares = [&](T factor) { return sum_of([&](T x) { return (x * factor) * (x * factor); }); };
    T scale = 1 / sums[count_at];
    scale *= member.optimizer.clipping([&] { return scale * safe_norm<T>(squares); });
    member.optimizer.update(member.model, flat_addresses<M>(sums).data(), scale, share);
  }
};

}  // namespace detail
}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
