// dot, matmul and the affine map of a linear layer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/expr/apply.hpp"
#include "constgrad/expr/axes.hpp"
#include "constgrad/kernels/matmul.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/ops/reshape.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// C = A B and its gradients. B is stored [columns, depth] if `Transposed`, and else its rows are `Stride` apart.
template <std::size_t Rows, std::size_t Columns, std::size_t Depth, bool Transposed, std::size_t Stride = Columns>
struct DenseProduct {
  static constexpr kernels::Strides b = Transposed ? kernels::Strides{1, Depth} : kernels::Strides{Stride, 1};

  /// For forward if no gradient is wanted, and otherwise for those of A (bit 0) and B (bit 1).
  static constexpr std::size_t scratch_size(OperandSet wanted) {
    if (wanted == 0) return kernels::product_scratch(Rows, Columns, Depth);
    return std::max(contains(wanted, 0) ? kernels::product_scratch(Rows, Depth, Columns) : 0,
                    contains(wanted, 1) ? kernels::product_scratch(Depth, Columns, Rows) : 0);
  }

  template <kernels::Start Start, class T>
  CONSTGRAD_INLINE static constexpr void forward(T* scratch, T* c, const T* x, const T* w,
                                                 const std::type_identity_t<T>* bias = nullptr) {
    kernels::deep_matmul<kernels::Product{Rows, Columns, Depth, {Depth, 1}, b, Columns, Start}>(scratch, c, x, w, bias);
  }

  /// dA = dC B^T
  template <class Sink, class T>
  CONSTGRAD_INLINE static constexpr void left_gradient([[maybe_unused]] T* scratch, [[maybe_unused]] Sink da,
                                                       [[maybe_unused]] std::size_t start, [[maybe_unused]] const T* dc,
                                                       [[maybe_unused]] const T* w) {
    if constexpr (Sink::wanted) {
      constexpr kernels::Product product{
          Rows, Depth, Columns, {Columns, 1}, b.transposed(), Depth, kernels::start_for(Sink::mode)};
      kernels::deep_matmul<product>(scratch, da.data() + start, dc, w);
    }
  }

  /// dB = A^T dC, or its transpose dC^T A
  template <class Sink, class T>
  CONSTGRAD_INLINE static constexpr void right_gradient([[maybe_unused]] T* scratch, [[maybe_unused]] Sink db,
                                                        [[maybe_unused]] std::size_t start,
                                                        [[maybe_unused]] const T* dc, [[maybe_unused]] const T* x) {
    if constexpr (Sink::wanted) {
      constexpr std::size_t rows = Transposed ? Columns : Depth;
      constexpr std::size_t columns = Transposed ? Depth : Columns;
      constexpr kernels::Product product{
          rows, columns, Rows, {1, rows}, {columns, 1}, Transposed ? columns : Stride, kernels::start_for(Sink::mode)};
      kernels::deep_matmul<product>(scratch, db.data() + start, Transposed ? dc : x, Transposed ? x : dc);
    }
  }
};

}  // namespace detail

namespace op {

/// x W + bias: [..., In], [In, Out], [Out] -> [..., Out]. The bias is optional; W is [Out, In] if `Transposed`.
/// If `Count` is not zero, only that many outputs from `First` on are computed.
template <bool Transposed, std::size_t First = 0, std::size_t Count = 0>
struct Affine {
  static constexpr std::string_view name = Transposed ? "linear" : "affine";
  static constexpr OpTraits traits{.reads_result = false,
                                   .writes_once = true,
                                   .factors = operands(0, 1),
                                   .addends = operands(2),
                                   .batches = true,
                                   .scratches = true};
  static constexpr bool is_product = true;

  template <class W>
  static constexpr std::size_t inputs = W::extent(Transposed ? 1 : 0);
  template <class W>
  static constexpr std::size_t all_outputs = W::extent(Transposed ? 0 : 1);
  template <class W>
  static constexpr std::size_t outputs = Count == 0 ? all_outputs<W> : Count;

  template <class X, class W, class... Bias>
    requires(W::rank == 2 && First + Count <= all_outputs<W> && (std::is_same_v<Bias, Shape<all_outputs<W>>> && ...))
  static constexpr auto shape(X /*x*/, W /*weight*/, Bias... /*bias*/) {
    if constexpr (X::rank == 0 || X::extent(-1) != inputs<W>) {
      return mistake::InputWidth<expected<inputs<W>>, given<X::rank == 0 ? 0 : X::extent(-1)>>{};
    } else {
      return detail::Replaced<X, -1, outputs<W>>{};
    }
  }
  template <class X, class W>
  static constexpr Axes axes(X /*x*/, W /*weight*/, auto... bias) {
    constexpr int last = static_cast<int>(X::rank) - 1;
    Axes rule = Axes::leading(X::rank - 1);
    if (Count == 0) rule.keep(last, {no_axis, Transposed ? 0 : 1, 0});
    if (sizeof...(bias) == 0) rule.sum({last, Transposed ? 1 : 0});
    return rule;
  }

  template <class X, class W>
  static constexpr std::size_t multiply_adds(X /*x*/, W /*weight*/, auto... /*bias*/) {
    return X::size * outputs<W>;
  }

  template <OperandSet Wanted, class X, class W>
  static constexpr std::size_t scratch(X /*x*/, W /*weight*/, auto... /*bias*/) {
    return Product<X, W>::scratch_size(Wanted);
  }

  /// The derivatives along all unit vectors: [In, Out] in forward mode, and [Out, In] in reverse mode.
  template <bool Reverse>
    requires(Count == 0)
  static constexpr auto times_identity(const auto& weight) {
    if constexpr (Reverse == Transposed) {
      return weight;
    } else {
      return constgrad::transpose(weight);
    }
  }

  template <class X, class W>
  static constexpr void forward(auto y, auto* scratch, X x, W weight, auto... bias) {
    constexpr auto start = sizeof...(bias) == 0 ? kernels::Start::zero : kernels::Start::bias;
    Product<ShapeOf<X>, ShapeOf<W>>::template forward<start>(scratch, y.data(), x.data(), weight.data() + offset<W>,
                                                             (bias.data() + First)...);
  }

  template <class X, class W>
  static constexpr void backward(auto dy, auto /*y*/, auto* scratch, X x, W weight, auto dx, auto dweight) {
    Product<ShapeOf<X>, ShapeOf<W>>::left_gradient(scratch, dx, 0, dy.data(), weight.data() + offset<W>);
    Product<ShapeOf<X>, ShapeOf<W>>::right_gradient(scratch, for_range(dweight), offset<W>, dy.data(), x.data());
  }
  template <class Y, class Sink>
  static constexpr void backward(Y dy, Y y, auto* scratch, auto x, auto weight, auto /*bias*/, auto dx, auto dweight,
                                 [[maybe_unused]] Sink dbias) {
    backward(dy, y, scratch, x, weight, dx, dweight);
    if constexpr (Sink::wanted) {
      constexpr std::size_t width = detail::width_of<Y>;
      const auto sink = for_range(dbias);
      kernels::sum_rows<Y::size() / width, width, decltype(sink)::mode>(sink.data() + First, dy.data());
    }
  }

 private:
  template <class X, class W>
  using Product = detail::DenseProduct<X::size / inputs<W>, outputs<W>, inputs<W>, Transposed, all_outputs<W>>;
  template <class W>
  static constexpr std::size_t offset = First * (Transposed ? inputs<ShapeOf<W>> : 1);

  /// Outside a range of outputs, the gradient is zero.
  CONSTGRAD_INLINE static constexpr auto for_range(auto sink) {
    if constexpr (Count == 0) {
      return sink;
    } else {
      return sink.accumulating();
    }
  }
};

/// [..., M, K], [..., K, N] -> [..., M, N], with the leading axes broadcast.
struct MatMul {
  static constexpr std::string_view name = "matmul";
  static constexpr OpTraits traits{.reads_result = false, .factors = operands(0, 1), .scratches = true};

  template <class S>
  using Batch = detail::Spliced<S, S::rank - 2, S::rank>;
  template <class A, class B>
  using Batches = decltype(detail::broadcast(Batch<A>{}, Batch<B>{}));

  template <class A, class B>
  static constexpr auto shape(A /*a*/, B /*b*/) {
    using Leading = Batches<A, B>;
    if constexpr (is_shape<Leading>) {
      return detail::Appended<Leading, A::extent(-2), B::extent(-1)>{};
    } else {
      return mistake::Broadcast<typename A::template as<left>, typename B::template as<right>>{};
    }
  }
  template <class A, class B>
  static constexpr Axes axes(A /*a*/, B /*b*/) {
    constexpr int a_last = static_cast<int>(A::rank) - 1;
    constexpr int b_last = static_cast<int>(B::rank) - 1;
    constexpr int last = a_last > b_last ? a_last : b_last;
    return Axes::broadcast(Batch<A>{}, Batch<B>{})
        .keep(last - 1, {a_last - 1})
        .keep(last, {no_axis, b_last})
        .sum({a_last, b_last - 1});
  }

  template <class A, class B>
  static constexpr std::size_t multiply_adds(A a, B b) {
    return decltype(shape(a, b))::size * A::extent(-1);
  }

  template <OperandSet Wanted, class A, class B>
  static constexpr std::size_t scratch(A /*a*/, B /*b*/) {
    return (detail::contains(Wanted, 0) ? BatchSum<A, Batches<A, B>>::scratch_size : 0) +
           (detail::contains(Wanted, 1) ? BatchSum<B, Batches<A, B>>::scratch_size : 0) +
           Product<A, B>::scratch_size(Wanted);
  }

  template <class Left, class Right>
  static constexpr void forward(auto y, auto* scratch, Left a, Right b) {
    using A = ShapeOf<Left>;
    using B = ShapeOf<Right>;
    kernels::repeat<Batches<A, B>::size>([&](std::size_t n) {
      Product<A, B>::template forward<kernels::Start::zero>(scratch, &y[n * A::extent(-2) * B::extent(-1)],
                                                            &a[start_of<A, Batches<A, B>>(n)],
                                                            &b[start_of<B, Batches<A, B>>(n)]);
    });
  }

  template <class T, class Left, class Right, class LeftSink, class RightSink>
  static constexpr void backward(auto dy, auto /*y*/, T* scratch, Left a, Right b, LeftSink da, RightSink db) {
    using A = ShapeOf<Left>;
    using B = ShapeOf<Right>;
    using All = Batches<A, B>;
    const LeftSink a_sums(LeftSink::wanted ? BatchSum<A, All>::start(da.data(), scratch) : nullptr);
    scratch += LeftSink::wanted ? BatchSum<A, All>::scratch_size : 0;
    const RightSink b_sums(RightSink::wanted ? BatchSum<B, All>::start(db.data(), scratch) : nullptr);
    scratch += RightSink::wanted ? BatchSum<B, All>::scratch_size : 0;
    kernels::repeat<All::size>([&](std::size_t n) {
      const T* const seeds = &dy[n * A::extent(-2) * B::extent(-1)];
      Product<A, B>::left_gradient(scratch, a_sums, start_of<A, All>(n), seeds, &b[start_of<B, All>(n)]);
      Product<A, B>::right_gradient(scratch, b_sums, start_of<B, All>(n), seeds, &a[start_of<A, All>(n)]);
      if constexpr (LeftSink::wanted) count_matrix<A, All>(da.data(), a_sums.data(), n);
      if constexpr (RightSink::wanted) count_matrix<B, All>(db.data(), b_sums.data(), n);
    });
  }

 private:
  template <class A, class B>
  using Product = detail::DenseProduct<A::extent(-2), B::extent(-1), A::extent(-1), false>;
  /// The gradient of a matrix is a sum over the products that it is repeated in.
  template <class S, class All>
  using BatchSum = kernels::LongSum<S::size, All::size / Batch<S>::size>;

  /// Where the matrix of product `n` starts in an operand of shape `S`.
  template <class S, class All>
  CONSTGRAD_INLINE static constexpr std::size_t start_of(std::size_t n) {
    return detail::broadcast_source<Batch<S>, All>(n) * S::tail(2);
  }

  template <class S, class All, class T>
  CONSTGRAD_INLINE static constexpr void count_matrix(T* total, T* sums, std::size_t n) {
    const std::size_t repeat = detail::broadcast_source<detail::Repeats<Batch<S>, All>, All>(n);
    BatchSum<S, All>::template added<S::tail(2)>(total, sums, repeat + 1, start_of<S, All>(n));
  }
};

/// One product with a single matrix on the right.
struct SingleMatMul : Affine<false> {
  static constexpr std::string_view name = "matmul";
};

/// [..., K], [K] -> [...]
struct Dot {
  static constexpr std::string_view name = "dot";
  static constexpr OpTraits traits = Affine<true>::traits;
  static constexpr bool is_product = true;

  template <class A>
  static constexpr detail::Replaced<A, -1> shape(A /*a*/, auto /*b*/) {
    return {};
  }
  template <class A>
  static constexpr Axes axes(A /*a*/, auto /*b*/) {
    return Axes::leading(A::rank - 1).sum({static_cast<int>(A::rank) - 1, 0});
  }

  template <class A>
  static constexpr std::size_t multiply_adds(A /*a*/, auto /*b*/) {
    return A::size;
  }

  template <OperandSet Wanted, class B>
  static constexpr std::size_t scratch(auto a, B /*b*/) {
    return Affine<true>::scratch<Wanted>(a, Shape<1, B::size>{});
  }

  template <class B>
  static constexpr void forward(auto y, auto* scratch, auto a, B b) {
    Affine<true>::forward(y, scratch, a, constgrad::view<1, B::size()>(b.data()));
  }

  template <class B>
  static constexpr void backward(auto dy, auto y, auto* scratch, auto a, B b, auto da, auto db) {
    Affine<true>::backward(dy, y, scratch, a, constgrad::view<1, B::size()>(b.data()), da, db);
  }
};

}  // namespace op

/// The sum of the products of two vectors.
template <TensorLike A, TensorLike B>
constexpr auto dot([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
  if constexpr (ShapeOf<A>::rank == 1 && std::is_same_v<ShapeOf<A>, ShapeOf<B>>) {
    return constgrad::apply<op::Dot>(a, b);
  } else {
    return reject<mistake::DotProduct<typename ShapeOf<A>::template as<left>, typename ShapeOf<B>::template as<right>>,
                  A, B>();
  }
}

/// NumPy's matmul: a vector is a row on the left and a column on the right, and leading axes broadcast.
template <TensorLike A, TensorLike B>
constexpr auto matmul([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
  using Left = ShapeOf<A>;
  using Right = ShapeOf<B>;
  if constexpr (Left::rank == 0 || Right::rank == 0 || Left::extent(-1) != Right::extent(Right::rank == 1 ? -1 : -2)) {
    return reject<mistake::MatrixProduct<typename Left::template as<left>, typename Right::template as<right>>, A, B>();
  } else if constexpr (Right::rank == 1) {
    return constgrad::apply<op::Dot>(a, b);
  } else if constexpr (Right::rank == 2) {
    return constgrad::apply<op::SingleMatMul>(a, b);
  } else if constexpr (Left::rank == 1) {
    return constgrad::reshape(constgrad::apply<op::MatMul>(constgrad::reshape<1, Left::size>(a), b),
                              detail::Replaced<Right, -2>{});
  } else {
    return constgrad::apply<op::MatMul>(a, b);
  }
}

/// x W^T + bias, with W as [Out, In] like PyTorch's `linear`. The bias is optional. `linear<First, Count>` gives only
/// that range of the outputs.
template <std::size_t First = 0, std::size_t Count = 0, TensorLike W, TensorLike... Bias>
  requires(sizeof...(Bias) <= 1 && (Count > 0 || First == 0))
constexpr auto linear(const TensorLike auto& x, const W& weight, const Bias&... bias) {
  if constexpr (detail::ColumnMajor<W>) {
    return constgrad::apply<op::Affine<false, First, Count>>(x, weight.transposed(), bias...);
  } else {
    return constgrad::apply<op::Affine<true, First, Count>>(x, weight, bias...);
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE
