// The table "Tensors and operations" of docs/porting.md, against porting_tensors.py.
#include "pytorch/porting.hpp"

namespace {

using Vector = Reals<8>;
using Matrix = Reals<2, 3>;
using Block = Reals<2, 3, 2>;
using Mask = cg::Tensor<bool, 4>;

/// The 5%, 25%, 50%, 75% and 95% points of many draws.
std::vector<double> quantiles(float (*draw)(cg::Random&)) {
  cg::Random random{1};
  std::vector<double> draws(100'000);
  for (double& x : draws) x = draw(random);
  std::sort(draws.begin(), draws.end());
  return {draws[5'000], draws[25'000], draws[50'000], draws[75'000], draws[95'000]};
}

/// The masks differ, so this compares what is kept, its slope, and the share that is dropped.
template <int Percent>
void check_dropout(Row& row) {
  constexpr auto dropped = [](auto x, auto key) { return cg::sum(cg::dropout(x, Percent / 100.0, key)); };
  constexpr int draws = 20'000;
  cg::Random random{1};
  double kept = 0;
  double slope = 0;
  double zeros = 0;
  for (int i = 0; i < draws; ++i) {
    const auto [y, dx] = cg::value_and_grad(dropped, Reals<1>{3}, cg::dropout_key(random));
    kept = y == 0 ? kept : y;
    slope = dx[0] == 0 ? slope : dx[0];
    zeros += y == 0 ? 1 : 0;
  }
  const std::string name = std::to_string(Percent);
  row.tolerance = 1e-11;
  row.check(name + "/kept", kept);
  row.check(name + "/slope", slope);
  row.tolerance = 0.06;
  row.check(name + "/share", zeros / draws);
}

}  // namespace

PORTING_ROW("`torch.zeros(2, 3)`", "`Tensor<float, 2, 3>{}`") { row.check("zeros", cg::Tensor<float, 2, 3>{}); }

PORTING_ROW("`torch.tensor([[1., 2.], [3., 4.]])`", "`Tensor<float, 2, 2>{{{1, 2}, {3, 4}}}`") {
  row.check("tensor", cg::Tensor<float, 2, 2>{{{1, 2}, {3, 4}}});
}

PORTING_ROW("`torch.full`, `torch.ones`", "`x.fill(value)`") {
  Matrix x;
  x.fill(-2.5);
  row.check("full", x);
  x.fill(1);
  row.check("ones", x);
}

PORTING_ROW("`torch.from_numpy(a)`", "`view<2, 3>(pointer)`") {
  std::vector<double> array{0, 1, 2, 3, 4, 5};
  const auto shared = cg::view<2, 3>(array.data());
  shared(1, 0) = -1;
  array[1] = 7;
  row.check("tensor", shared);
  row.check("array", array);
}

PORTING_ROW("`torch.manual_seed(1)`; `torch.rand(())`, `torch.randn(())`",
            "`Random random{1}`; `random.uniform<float>()`, `normal<float>(random)`") {
  // The generators differ, so only the distributions can agree.
  row.least_size = 1;
  row.tolerance = 0.01;
  row.check("rand", quantiles([](cg::Random& random) { return random.uniform<float>(); }));
  row.tolerance = 0.03;
  row.check("randn", quantiles([](cg::Random& random) { return cg::normal<float>(random); }));
}

PORTING_ROW("`torch.arange(n)`", "`positions(Tensor<int, N>{})`") {
  row.check("arange", cg::positions(cg::Tensor<int, 5>{}));
}

PORTING_ROW("`x.shape`, `x.dim()`, `x.numel()`", "`ShapeOf<decltype(x)>::sizes`, `x.rank`, `x.size()`") {
  Matrix x;
  row.check("shape", cg::ShapeOf<decltype(x)>::sizes);
  row.check("dim", x.rank);
  row.check("numel", x.size());
}

PORTING_ROW("`x[i, j].item()`", "`x(i, j)` on a tensor. A result of rank 0 is already a number") {
  row.check_calls<Matrix>("element", [](auto x) { return x(1, 0); });
  row.check_calls<Matrix>("scalar", [](auto x) -> double { return cg::sum(x); });
}

PORTING_ROW("`labels.float()`; `x.double()`",
            "`cast<float>(labels)`; `Tensor<double, 2, 3>(x)`, outside a traced function") {
  row.check_calls<Integers<4>>("float", [](auto labels) { return cg::cast<float>(labels) / 2; });
  row.check_calls<cg::Tensor<float, 2, 3>>("double", [](auto x) { return cg::Tensor<double, 2, 3>(x); });
}

PORTING_ROW("`+ - * /`, `exp`, `log`, `sqrt`, `square`, `abs`, `sin`, `cos`, `minimum`, `maximum`, `clamp`, `where`",
            "The same names, as free functions. `clamp` needs both bounds") {
  row.least_size = 0;
  row.check_gradients<Vector, Vector>("add", [](auto a, auto b) { return a + b; });
  row.check_gradients<Vector, Vector>("sub", [](auto a, auto b) { return a - b; });
  row.check_gradients<Vector, Vector>("mul", [](auto a, auto b) { return a * b; });
  row.check_gradients<Vector, Vector>("div", [](auto a, auto b) { return a / b; });
  row.check_gradients<Vector, Vector>("minimum", [](auto a, auto b) { return cg::minimum(a, b); });
  row.check_gradients<Vector, Vector>("maximum", [](auto a, auto b) { return cg::maximum(a, b); });
  row.check_gradients<Vector>("exp", [](auto x) { return cg::exp(x); });
  row.check_gradients<Vector>("log", [](auto x) { return cg::log(x); });
  row.check_gradients<Vector>("sqrt", [](auto x) { return cg::sqrt(x); });
  row.check_gradients<Vector>("square", [](auto x) { return cg::square(x); });
  row.check_gradients<Vector>("abs", [](auto x) { return cg::abs(x); });
  row.check_gradients<Vector>("sin", [](auto x) { return cg::sin(x); });
  row.check_gradients<Vector>("cos", [](auto x) { return cg::cos(x); });
  row.check_gradients<Vector>("clamp", [](auto x) { return cg::clamp(x, -1, 2); });
  row.check_gradients<Reals<4>, Reals<4>, Reals<4>>(
      "clamp_tensors", [](auto x, auto low, auto high) { return cg::clamp(x, low, high); });
  row.check_gradients<Vector, Vector>("where", [](auto a, auto b) { return cg::where(a > b, a, b); });
  row.check_calls<Mask>("where_bool", [](auto mask) { return cg::where(mask, 2.5F, 0.5F); });
  row.check_calls<Integers<4>>("where_int", [](auto mask) { return cg::where(mask, 2.5F, 0.5F); });
}

PORTING_ROW("`x ** 3`", "`pow(x, 3)`") {
  row.least_size = 0;
  row.check_gradients<Vector>("cube", [](auto x) { return cg::pow(x, 3); });
  row.check_gradients<Vector>("inverse_square", [](auto x) { return cg::pow(x, -2); });
  row.check_gradients<Vector>("real", [](auto x) { return cg::pow(x, 2.5); });
}

PORTING_ROW("`F.relu`, `leaky_relu`, `elu`, `gelu`, `silu`, `softplus`; `tanh`, `sigmoid`", "The same names") {
  row.check_gradients<Vector>("gelu", [](auto x) { return cg::gelu(x); });
  // PyTorch keeps the digits of tiny results in all but gelu.
  row.least_size = 0;
  row.check_gradients<Vector>("relu", [](auto x) { return cg::relu(x); });
  row.check_gradients<Vector>("leaky_relu", [](auto x) { return cg::leaky_relu(x); });
  row.check_gradients<Vector>("elu", [](auto x) { return cg::elu(x); });
  row.check_gradients<Vector>("silu", [](auto x) { return cg::silu(x); });
  row.check_gradients<Vector>("softplus", [](auto x) { return cg::softplus(x); });
  row.check_gradients<Vector>("tanh", [](auto x) { return cg::tanh(x); });
  row.check_gradients<Vector>("sigmoid", [](auto x) { return cg::sigmoid(x); });
}

PORTING_ROW("`F.gelu(x, approximate=\"tanh\")`", "`gelu_tanh(x)`") {
  row.check_gradients<Vector>("gelu_tanh", [](auto x) { return cg::gelu_tanh(x); });
}

PORTING_ROW("`a == b`, `a != b`; `a & b`, `a | b`, `~a`",
            "`equal(a, b)`, `not_equal(a, b)`; `a && b`, `a || b`, `!a`") {
  row.check_calls<Vector, Vector>("equal", [](auto a, auto b) { return cg::equal(a, b); });
  row.check_calls<Vector, Vector>("not_equal", [](auto a, auto b) { return cg::not_equal(a, b); });
  row.check_calls<Mask, Mask>("and", [](auto a, auto b) { return a && b; });
  row.check_calls<Mask, Mask>("or", [](auto a, auto b) { return a || b; });
  row.check_calls<Mask>("not", [](auto a) { return !a; });
}

PORTING_ROW("`x.masked_fill(mask, value)`", "`where(mask, value, x)`") {
  row.check_gradients<Matrix, cg::Tensor<bool, 3>>("masked_fill",
                                                   [](auto x, auto mask) { return cg::where(mask, -infinity, x); });
}

PORTING_ROW("`a @ b`, `torch.bmm`; `torch.dot`; `F.linear`", "`matmul(a, b)`; `dot`; `linear`") {
  constexpr auto product = [](auto a, auto b) { return cg::matmul(a, b); };
  row.check_gradients<Matrix, Reals<3, 2>>("matmul", product);
  row.check_gradients<Reals<2, 1, 3>, Block>("bmm", product);
  row.check_calls<Reals<3>, Block>("vector_first", product);
  row.check_calls<Block, Reals<2>>("vector_last", product);
  row.check_gradients<Vector, Vector>("dot", [](auto a, auto b) { return cg::dot(a, b); });
  row.check_gradients<Matrix, Matrix, Reals<2>>(
      "linear", [](auto x, auto weight, auto bias) { return cg::linear(x, weight, bias); });
}

PORTING_ROW("`x.sum()`, `x.sum(1)`, `x.sum(1, keepdim=True)`, and so `mean`",
            "`sum(x)`, `sum<1>(x)`, `sum<1, keep_axis>(x)`") {
  row.check_gradients<Matrix>("sum", [](auto x) { return cg::sum(x); });
  row.check_gradients<Matrix>("sum_axis", [](auto x) { return cg::sum<1>(x); });
  row.check_gradients<Matrix>("sum_kept", [](auto x) { return cg::sum<1, cg::keep_axis>(x); });
  row.check_gradients<Matrix>("mean", [](auto x) { return cg::mean(x); });
  row.check_gradients<Matrix>("mean_axis", [](auto x) { return cg::mean<1>(x); });
  row.check_gradients<Matrix>("mean_kept", [](auto x) { return cg::mean<1, cg::keep_axis>(x); });
}

PORTING_ROW("`x.amax(1)`, `x.amin(1)`", "`max<1>(x)`, `-max<1>(-x)`") {
  row.check_gradients<Matrix>("amax", [](auto x) { return cg::max<1>(x); });
  row.check_gradients<Matrix>("amin", [](auto x) { return -cg::max<1>(-x); });
}

PORTING_ROW("`x.argmax()`", "`argmax(x)`, on a whole tensor or view") {
  row.check_calls<Matrix>("argmax", [](auto x) { return cg::argmax(x); });
}

PORTING_ROW("`x.softmax(-1)`, `x.log_softmax(0)`", "`softmax(x)`, `log_softmax<0>(x)`") {
  row.check_gradients<Matrix>("softmax", [](auto x) { return cg::softmax(x); });
  row.check_gradients<Matrix>("log_softmax", [](auto x) { return cg::log_softmax<0>(x); });
}

PORTING_ROW("`reshape`, `view`, `squeeze`, `unsqueeze`", "`reshape<Sizes...>(x)`, with every size written out") {
  row.check_gradients<Block>("reshape", [](auto x) { return cg::reshape<4, 3>(cg::reshape<1, 3, 4>(x)); });
}

PORTING_ROW("`x.flatten(1)`, `x[:, 0]`, `x.shape[0]`",
            "`flatten<1>(x)`, `item<1, 0>(x)`, `ShapeOf<decltype(x)>::extent(0)`") {
  row.check_gradients<Block>("flatten", [](auto x) { return cg::flatten<1>(x); });
  row.check_gradients<Block>("item", [](auto x) { return cg::item<1, 0>(x); });
  row.check("extent", cg::ShapeOf<Block>::extent(0));
}

PORTING_ROW("`x[:, 0] = y`", "`item<1, 0>(x) = y`, and so `slice` and `part`. In a traced function also `x[i] = y`") {
  constexpr auto assigned = [](auto x, auto y) {
    cg::item<1, 0>(x) = y;
    return x;
  };
  row.check_gradients<Matrix, Reals<2>>("traced", assigned);
  row.check_calls<Matrix, Reals<2>>("tensor", assigned);
  row.check_gradients<Reals<2, 4>, Reals<2, 2>>("parts", [](auto x, auto y) {
    cg::slice<1, 1, 4, 2>(x) = y;
    cg::part<1, 2>(x) = cg::part<0, 2>(x) * y;
    x[0] = x[1] * 2;
    return x;
  });
}

PORTING_ROW("`x.mT`, `x.transpose(0, 1)`", "`transpose(x)`, `transpose<0, 1>(x)`") {
  row.check_gradients<Block>("last", [](auto x) { return cg::transpose(x); });
  row.check_gradients<Block>("first", [](auto x) { return cg::transpose<0, 1>(x); });
}

PORTING_ROW("`x.expand(4, 3)`, `x.expand_as(y)`", "`broadcast_to<Shape<4, 3>>(x)`, `broadcast_like(x, y)`") {
  row.check_gradients<Reals<3>>("expand", [](auto x) { return cg::broadcast_to<cg::Shape<4, 3>>(x); });
  row.check_calls<Reals<2, 1>, Matrix>("expand_as", [](auto x, auto y) { return cg::broadcast_like(x, y); });
}

PORTING_ROW("`x[:, 2:8:2]`", "`slice<1, 2, 8, 2>(x)`") {
  row.check_gradients<Reals<2, 9>>("slice", [](auto x) { return cg::slice<1, 2, 8, 2>(x); });
}

PORTING_ROW("`x.chunk(3, -1)[0]`", "`part<0, 3>(x)`") {
  row.check_gradients<Reals<2, 6>>("chunk", [](auto x) { return cg::part<0, 3>(x); });
}

PORTING_ROW("`torch.cat([a, b], 1)`, `torch.stack([a, b])`", "`concat<1>(a, b)`, `stack(a, b)`") {
  row.check_gradients<Matrix, Reals<2, 1>>("cat", [](auto a, auto b) { return cg::concat<1>(a, b); });
  row.check_gradients<Reals<3>, Reals<3>>("stack", [](auto a, auto b) { return cg::stack(a, b); });
}

PORTING_ROW("`F.embedding(indices, table)`", "`embedding(table, indices)`") {
  row.check_gradients<Reals<3, 2>, Integers<2, 2>>(
      "embedding", [](auto table, auto indices) { return cg::embedding(table, indices); });
}

PORTING_ROW("`F.layer_norm(x, shape, weight, bias)`, `F.rms_norm`",
            "`layer_norm(x, weight, bias)`, `rms_norm(x, weight)`") {
  row.check_gradients<Matrix, Reals<3>, Reals<3>>(
      "layer_norm", [](auto x, auto weight, auto bias) { return cg::layer_norm(x, weight, bias); });
  row.check_gradients<Matrix, Reals<3>>("rms_norm", [](auto x, auto weight) { return cg::rms_norm(x, weight); });
}

PORTING_ROW("`F.dropout(x, p)`", "`dropout(x, p, key)`") {
  check_dropout<0>(row);
  check_dropout<25>(row);
  check_dropout<100>(row);
}

PORTING_ROW("`F.scaled_dot_product_attention(q, k, v, is_causal=True)`",
            "`attention(q, k, v, causal)`. `attention<Heads>` also splits the width into heads") {
  using Keys = Reals<3, 4>;
  row.check_gradients<Keys, Keys, Reals<3, 2>>(
      "causal", [](auto q, auto k, auto v) { return cg::attention(q, k, v, cg::causal); });
  row.check_calls<Reals<2, 4>, Keys, Reals<3, 2>>(
      "fewer_queries", [](auto q, auto k, auto v) { return cg::attention(q, k, v, cg::causal); });
  row.check_calls<Keys, Keys, Reals<3, 2>>(
      "heads", [](auto q, auto k, auto v) { return cg::attention<2>(q, k, v, cg::causal); });
}
