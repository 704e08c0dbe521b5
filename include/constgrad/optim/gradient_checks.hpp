// Whole-gradient measurements that come before a step: is it finite, and how long is it?
#pragma once

#include <cstddef>
#include <type_traits>

#include "constgrad/core/compiler.hpp"
#include "constgrad/kernels/loops.hpp"
#include "constgrad/optim/flat_layout.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad {
namespace detail {

/// x * 0 is zero for a finite x and NaN otherwise, and a sum keeps a NaN. The zero is hidden from -ffast-math.
template <std::size_t Count, class Pack, class T>
CONSTGRAD_INLINE Pack poison_of(const T* x, Pack poison) {
  constexpr std::size_t width = Pack::width;
  const Pack zero = hidden(Pack(0));
  if constexpr (Count >= width) {
    const auto term = [&](std::size_t i)
                          CONSTGRAD_LAMBDA { return simd::Lanes<T, width>::load(x + (i * width)) * zero; };
    poison = poison + kernels::combine_all<Count / width>(term, kernels::Plus{});
  }
  if constexpr (Count % width > 0) {
    poison = fma(simd::Lanes<T, width, Count % width>::load(x + Count - (Count % width)), zero, poison);
  }
  return poison;
}

// A large model has many tensors of a few sizes, so their loops are compiled once for each size.
template <std::size_t Count, class Pack, class T>
CONSTGRAD_OUTLINE Pack poison_of_large(const T* x, Pack poison) {
  return poison_of<Count>(x, poison);
}

/// Whether a model has so many tensors that a loop inlined for each would be slow to compile.
template <class M>
inline constexpr bool has_many_tensors = tensor_count<M> > 16;

template <class M, class T>
CONSTGRAD_INLINE constexpr bool all_finite(const T* const* gradients, T loss) {
  if (std::is_constant_evaluated()) {
    bool finite = simd::is_finite(loss);
    for_each_trainable<M>([&](std::size_t count, std::size_t tensor, std::size_t /*offset*/) {
      for (std::size_t i = 0; i < count; ++i) finite = finite && simd::is_finite(gradients[tensor][i]);
    });
    return finite;
  }
  simd::Pack<T, simd::native_width<T>> poison = loss;
  poison = poison * hidden(decltype(poison)(0));
  for_each_trainable<M>([&]<std::size_t Count>(kernels::Constant<Count>, std::size_t tensor, std::size_t /*offset*/)
                            CONSTGRAD_LAMBDA {
                              poison = has_many_tensors<M> ? poison_of_large<Count>(gradients[tensor], poison)
                                                           : poison_of<Count>(gradients[tensor], poison);
                            });
  return simd::is_finite(simd::fold(poison, kernels::Plus{}));
}

template <std::size_t Count, class T>
CONSTGRAD_INLINE constexpr T sum_of_squares(const T* x, T scale) {
  return kernels::reduce<T, Count>([&](auto lanes, std::size_t i) {
    const auto scaled = hidden(lanes.load(x + i) * scale);
    return scaled * scaled;
  });
}

template <std::size_t Count, class T>
CONSTGRAD_OUTLINE constexpr T large_sum_of_squares(const T* x, T scale) {
  return sum_of_squares<Count>(x, scale);
}

template <class M, class T>
CONSTGRAD_INLINE constexpr T norm_of(const T* const* gradients) {
  // Squares overflow long before an exploding gradient does, and that is the case that clipping is for. So a sum that
  // is not finite is taken again, scaled down.
  for (T scale = 1;; scale = static_cast<T>(sizeof(T) == 4 ? 0x1p-80 : 0x1p-540)) {
    T total = 0;
    for_each_trainable<M>([&]<std::size_t Count>(kernels::Constant<Count>, std::size_t tensor, std::size_t /*offset*/)
                              CONSTGRAD_LAMBDA {
                                total += has_many_tensors<M> ? large_sum_of_squares<Count>(gradients[tensor], scale)
                                                             : sum_of_squares<Count>(gradients[tensor], scale);
                              });
    if (simd::is_finite(total) || scale != 1) return square_root(simd::Pack<T, 1>(total)).raw / scale;
  }
}

/// The factor of PyTorch's `clip_grad_norm_`.
template <class M, class T>
CONSTGRAD_INLINE constexpr T clip_scale(const T* const* gradients, T max_norm) {
  const T scale = max_norm / (norm_of<M>(gradients) + static_cast<T>(1e-6));
  return scale < 1 ? scale : 1;
}

}  // namespace detail

/// The Euclidean length of a gradient's trainable numbers.
template <Model M>
constexpr auto gradient_norm(const M& gradient) {
  return detail::norm_of<M>(detail::addresses(gradient).data());
}

}  // namespace constgrad
