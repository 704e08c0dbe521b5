// dot, matmul and the affine map of a linear layer.
#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "constgrad/expr/apply.hpp"
#include "constgrad/kernels/matmul.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/ops/reshape.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {
namespace detail {

/// C = A B and its gradients. B is stored [columns, depth] if `Transposed`, and else its rows are `Stride` apart.
template <std::size_t Rows, std::size_t Columns, std::size_t Depth, bool Transposed, std::size_t Stride = Columns>
struct DenseProduct {
  static constexpr kernels::Strides b = Transposed ? kernels::Strides{1, Depth} : kernels::Strides{Stride, 1};

  template <kernels::Start Start, class T>
  CONSTGRAD_INLINE static constexpr void forward(T* c, const T* x, const T* w,
                                                 const std::type_identity_t<T>* bias = nullptr) {
    kernels::matmul<kernels::Product{Rows, Columns, Depth, {Depth, 1}, b, Columns, Start}>(c, x, w, bias);
  }

  /// dA = dC B^T
  template <class Sink, class T>
  CONSTGRAD_INLINE static constexpr void left_gradient([[maybe_unused]] Sink da, [[maybe_unused]] std::size_t start,
                                                       [[maybe_unused]] const T* dc, [[maybe_unused]] const T* w) {
    if constexpr (Sink::wanted) {
      constexpr kernels::Product product{
          Rows, Depth, Columns, {Columns, 1}, b.transposed(), Depth, kernels::start_for(Sink::mode)};
      kernels::matmul<product>(da.data() + start, dc, w);
    }
  }

  /// dB = A^T dC, or its transpose dC^T A
  template <class Sink, class T>
  CONSTGRAD_INLINE static constexpr void right_gradient([[maybe_unused]] Sink db, [[maybe_unused]] std::size_t start,
                                                        [[maybe_unused]] const T* dc, [[maybe_unused]] const T* x) {
    if constexpr (Sink::wanted) {
      constexpr std::size_t rows = Transposed ? Columns : Depth;
      constexpr std::size_t columns = Transposed ? Depth : Columns;
      constexpr kernels::Product product{
          rows, columns, Rows, {1, rows}, {columns, 1}, Transposed ? columns : Stride, kernels::start_for(Sink::mode)};
      kernels::matmul<product>(db.data() + start, Transposed ? dc : x, Transposed ? x : dc);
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
  static constexpr OpTraits traits{
      .reads_result = false, .writes_once = true, .factors = 3, .addends = 4, .batches = true};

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
  static constexpr std::size_t multiply_adds(X /*x*/, W /*weight*/, auto... /*bias*/) {
    return X::size * outputs<W>;
  }

  template <class X, class W>
  static constexpr void forward(auto y, X x, W weight, auto... bias) {
    constexpr auto start = sizeof...(bias) == 0 ? kernels::Start::zero : kernels::Start::bias;
    Product<X, ShapeOf<W>>::template forward<start>(y.data(), x.data(), weight.data() + offset<W>,
                                                    (bias.data() + First)...);
  }
  template <class X, class W>
  static constexpr void backward(auto dy, auto /*y*/, X x, W weight, auto dx, auto dweight) {
    Product<X, ShapeOf<W>>::left_gradient(dx, 0, dy.data(), weight.data() + offset<W>);
    Product<X, ShapeOf<W>>::right_gradient(for_range(dweight), offset<W>, dy.data(), x.data());
  }
  template <class Y, class Sink>
  static constexpr void backward(Y dy, Y y, auto x, auto weight, auto /*bias*/, auto dx, auto dweight,
                                 [[maybe_unused]] Sink dbias) {
    backward(dy, y, x, weight, dx, dweight);
    if constexpr (Sink::wanted) {
      constexpr std::size_t width = detail::width_of<Y>;
      const auto sink = for_range(dbias);
      kernels::sum_rows<Y::size() / width, width, decltype(sink)::mode>(sink.data() + First, dy.data());
    }
  }

 private:
  template <class X, class W>
  using Product = detail::DenseProduct<X::size() / inputs<W>, outputs<W>, inputs<W>, Transposed, all_outputs<W>>;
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
  static constexpr OpTraits traits{.reads_result = false, .factors = 3};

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
  static constexpr std::size_t multiply_adds(A a, B b) {
    return decltype(shape(a, b))::size * A::extent(-1);
  }

  static constexpr void forward(auto y, auto a, auto b) {
    for_each_matrix(
        a, b, [&]<class Product>(Product /*product*/, std::size_t in_y, std::size_t in_a, std::size_t in_b) {
          Product::template forward<kernels::Start::zero>(y.data() + in_y, a.data() + in_a, b.data() + in_b);
        });
  }
  static constexpr void backward(auto dy, auto /*y*/, auto a, auto b, auto da, auto db) {
    for_each_matrix(a, b,
                    [&]<class Product>(Product /*product*/, std::size_t in_y, std::size_t in_a, std::size_t in_b) {
                      Product::left_gradient(da, in_a, dy.data() + in_y, b.data() + in_b);
                      Product::right_gradient(db, in_b, dy.data() + in_y, a.data() + in_a);
                    });
  }

 private:
  template <class Left, class Right>
  CONSTGRAD_INLINE static constexpr void for_each_matrix(Left /*a*/, Right /*b*/, auto body) {
    using A = typename Left::Shape;
    using B = typename Right::Shape;
    kernels::repeat<Batches<A, B>::size>([&](std::size_t n) {
      body(detail::DenseProduct<A::extent(-2), B::extent(-1), A::extent(-1), false>{},
           n * A::extent(-2) * B::extent(-1), detail::broadcast_source<Batch<A>, Batches<A, B>>(n) * A::tail(2),
           detail::broadcast_source<Batch<B>, Batches<A, B>>(n) * B::tail(2));
    });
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

  template <class A>
  static constexpr detail::Replaced<A, -1> shape(A /*a*/, auto /*b*/) {
    return {};
  }
  template <class A>
  static constexpr std::size_t multiply_adds(A /*a*/, auto /*b*/) {
    return A::size;
  }

  template <class B>
  static constexpr void forward(auto y, auto a, B b) {
    Affine<true>::forward(y, a, view<1, B::size()>(b.data()));
  }
  template <class B>
  static constexpr void backward(auto dy, auto y, auto a, B b, auto da, auto db) {
    Affine<true>::backward(dy, y, a, view<1, B::size()>(b.data()), da, db);
  }
};

}  // namespace op

/// The sum of the products of two vectors.
template <TensorLike A, TensorLike B>
constexpr auto dot([[maybe_unused]] const A& a, [[maybe_unused]] const B& b) {
  if constexpr (ShapeOf<A>::rank == 1 && std::is_same_v<ShapeOf<A>, ShapeOf<B>>) {
    return apply<op::Dot>(a, b);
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
    return apply<op::Dot>(a, b);
  } else if constexpr (Right::rank == 2) {
    return apply<op::SingleMatMul>(a, b);
  } else if constexpr (Left::rank == 1) {
    return reshape(apply<op::MatMul>(reshape<1, Left::size>(a), b), detail::Replaced<Right, -2>{});
  } else {
    return apply<op::MatMul>(a, b);
  }
}

/// x W^T + bias, with W as [Out, In] like PyTorch's `linear`. The bias is optional. `linear<First, Count>` gives only
/// that range of the outputs.
template <std::size_t First = 0, std::size_t Count = 0, TensorLike W, TensorLike... Bias>
  requires(sizeof...(Bias) <= 1)
constexpr auto linear(const TensorLike auto& x, const W& weight, const Bias&... bias) {
  if constexpr (detail::ColumnMajor<W>) {
    return apply<op::Affine<false, First, Count>>(x, weight.transposed(), bias...);
  } else {
    return apply<op::Affine<true, First, Count>>(x, weight, bias...);
  }
}

}  // namespace constgrad::inline CONSTGRAD_TARGET
