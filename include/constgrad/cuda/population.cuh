// Many independent networks, each trained by one thread.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

#include "constgrad/cuda/launch.cuh"

namespace constgrad::inline CONSTGRAD_NAMESPACE::cuda {

template <AnyOptimizer O>
class Population {
 public:
  /// Has a `model`, an `optimizer`, and the `loss` of its last step.
  using Member = detail::Member<typename O::ModelType, O>;

  /// Member i starts as `initialize(model, seed + i)` makes it.
  Population(std::size_t count, std::uint64_t seed, typename O::Options options = {}) : members_(count) {
    detail::launch_each<detail::StartMember>(count, data(), seed, options);
    detail::wait_for_gpu();
  }
  explicit Population(std::span<const Member> members) : members_(members) {}

  /// `steps` times `train_step` for each member. An argument is `rows` with one for each, or a tensor or number for
  /// all. A view will not do, since it points to the host.
  template <Function Loss, class... X>
    requires((AnyRows<X> || (Argument<X> && std::is_default_constructible_v<X>)) && ...)
  void train(Loss /*loss*/, std::size_t steps, const X&... arguments) {
    (detail::require_rows(arguments, size()), ...);
    detail::launch_each<detail::TrainMember<Loss>>(size(), data(), steps, arguments...);
    detail::wait_for_gpu();
  }

  [[nodiscard]] std::size_t size() const { return members_.size(); }
  /// For the caller's own kernels.
  Member* data() { return members_.data(); }
  /// A copy on the host.
  [[nodiscard]] std::vector<Member> members() {
    std::vector<Member> copy(size());
    detail::fetch(copy.data(), data(), size());
    return copy;
  }

 private:
  detail::OnGpu<Member> members_;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::cuda

#include "constgrad/core/restore_macros.hpp"
