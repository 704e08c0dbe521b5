// Whole-gradient measurements that come before a step: is it finite, and how long is it?
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/optim/flat_layout.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// Who does an optimizer's step. A crew divides the weights into shares, and has these three calls. Each returns when
/// all shares are done.
struct OneWorker {
  /// The sum of `job(share)` over the shares.
  CONSTGRAD_INLINE static constexpr auto sum(auto job) { return job(Whole{}); }
  CONSTGRAD_INLINE static constexpr void each(auto job) { job(Whole{}); }
  CONSTGRAD_INLINE static constexpr void once(auto job) { job(); }
};

/// Calls `body(Constant<length>, numbers)` for each piece of a gradient in a `Whole` or a `Share`.
template <class M, class T, class Part, class Body>
CONSTGRAD_INLINE constexpr void for_each_gradient_piece(const T* const* gradients, Part part, Body body) {
  detail::for_each_trainable<M>([&](auto size, std::size_t tensor, std::size_t offset) CONSTGRAD_LAMBDA {
    part.for_each_piece(size, offset,
                        [&](auto count, std::size_t i) CONSTGRAD_LAMBDA { body(count, gradients[tensor] + i); });
  });
}

template <class M, class T, class Part>
CONSTGRAD_INLINE constexpr bool all_finite(const T* const* gradients, Part part, T loss) {
  if (std::is_constant_evaluated()) {
    bool finite = simd::is_finite(loss);
    detail::for_each_gradient_piece<M>(gradients, part, [&](std::size_t count, const T* x) {
      for (std::size_t i = 0; i < count; ++i) finite = finite && simd::is_finite(x[i]);
    });
    return finite;
  }
  using Pack = simd::Pack<T, simd::native_width<T>>;
  const auto check = []<std::size_t Count>(kernels::Constant<Count>, const T* x, Pack so_far)
                         CONSTGRAD_LAMBDA { return kernels::poison_of<Count>(x, so_far); };
  Pack poison = Pack(loss) * hidden(Pack(0));
  detail::for_each_gradient_piece<M>(gradients, part, [&](auto count, const T* x) CONSTGRAD_LAMBDA {
    poison = kernels::run_kernel<has_many_tensors<M>>(check, count, x, poison);
  });
  return simd::is_finite(simd::fold(poison, kernels::Plus{}));
}

/// The root of `sum_of_squares(scale)`, which scales each number first. Squares overflow long before an exploding
/// gradient does, and that is the case that clipping is for. So a sum that is not finite is taken again, scaled down.
template <class T, class SumOfSquares>
CONSTGRAD_INLINE constexpr T safe_norm(SumOfSquares sum_of_squares) {
  for (T scale = 1;; scale = static_cast<T>(sizeof(T) == 4 ? 0x1p-80 : 0x1p-540)) {
    const T total = sum_of_squares(scale);
    if (simd::is_finite(total) || scale != 1) return square_root(simd::Pack<T, 1>(total)).raw / scale;
  }
}

template <class M, class T, class Crew>
CONSTGRAD_INLINE constexpr T norm_of(const T* const* gradients, const Crew& crew) {
  const auto squares = []<std::size_t Count>(kernels::Constant<Count>, const T* x, T scale) CONSTGRAD_LAMBDA {
    return kernels::reduce<T, Count>([&](auto lanes, std::size_t i) {
      const auto scaled = hidden(lanes.load(x + i) * scale);
      return scaled * scaled;
    });
  };
  return safe_norm<T>([&](T scale) CONSTGRAD_LAMBDA {
    return crew.sum([&](auto part) CONSTGRAD_LAMBDA {
      T total = 0;
      detail::for_each_gradient_piece<M>(gradients, part, [&](auto count, const T* x) CONSTGRAD_LAMBDA {
        total += kernels::run_kernel<has_many_tensors<M>>(squares, count, x, scale);
      });
      return total;
    });
  });
}

}  // namespace detail

/// The Euclidean length of a gradient's trainable numbers.
template <Model M>
constexpr auto gradient_norm(const M& gradient) {
  return detail::norm_of<M>(detail::addresses(gradient).data(), detail::OneWorker{});
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
