#include <constgrad/io/dot.hpp>
#include <constgrad/io/formula.hpp>
#include <constgrad/io/summary.hpp>
#include <iomanip>
#include <sstream>

#include "support/testing.hpp"

namespace {

struct Block : cg::Module<Block> {
  BOOST_HANA_DEFINE_STRUCT(Block, (cg::Linear<40, 100>, up), (cg::Frozen<cg::Linear<100, 40>>, down));
  [[nodiscard]] constexpr auto forward(auto x) const { return x + down(cg::relu(up(x))); }
};

std::string text_of(const auto& x) {
  std::ostringstream out;
  out << std::setprecision(3) << x;
  return out.str();
}

}  // namespace

TEST_CASE("tensors print as aligned rows") {
  CHECK(text_of(cg::Tensor<float, 2, 2>{{{1, -2.5}, {30, 0.12345}}}) == "[[    1,  -2.5],\n [   30, 0.123]]");
  CHECK(text_of(cg::Tensor<unsigned char, 2, 1, 1>{{{{65}}, {{7}}}}) == "[[[65]],\n\n [[ 7]]]");
  CHECK(text_of(cg::Tensor<int, 2000>{}) == "[0, 0, 0, ..., 0, 0, 0]");
  CHECK(text_of(cg::Linear<2, 3>{}.weight) == "[[0, 0],\n [0, 0],\n [0, 0]]");
  CHECK(text_of(cg::Shape<4, 3>{}) == "[4, 3]");
}

TEST_CASE("the summary lists nested modules by name") {
  const cg::Sequential<Block, cg::Tanh, cg::Linear<40, 2>> net{};
  CHECK(cg::summary<cg::Shape<8, 40>>(net) ==
        "Layer                Output shape  Parameters\n"
        "---------------------------------------------\n"
        "Sequential           [8, 2]             8,222\n"
        "  Block (0)          [8, 40]            8,140\n"
        "    Linear (0.up)    [8, 100]           4,100\n"
        "    Linear (0.down)  [8, 40]            4,040\n"
        "  tanh               [8, 40]                -\n"
        "  Linear (2)         [8, 2]                82\n"
        "---------------------------------------------\n"
        "Parameters                              8,222\n"
        "Trainable                               4,182\n"
        "Parameter bytes                        32,888\n"
        "Workspace bytes                         4,480\n"
        "Multiply-adds                          64,640\n");
}

TEST_CASE("formulas have the parentheses that they need") {
  CHECK(cg::formula([](auto a, auto b) { return (a + b) * a - (b - 1) / -(a * b); }, {"a", "b"}, 0.0, 0.0) ==
        "(a + b) * a - (b - 1) / -(a * b)");
  CHECK(cg::formula([](auto a, auto b) { return a - (b - a); }, {}, 0.0, 0.0) == "x0 - (x1 - x0)");
  constexpr auto reuse = [](auto x) {
    const auto h = cg::tanh(x);
    return cg::where(h > 0, h, 0.5);
  };
  CHECK(cg::formula(reuse, {"x"}, 0.0) == "t1 = tanh(x)\nwhere(0 < t1, t1, 0.5)");
  CHECK(cg::formula(cg::forward, {"", "x"}, cg::Neuron<2, cg::Tanh>{}, cg::Tensor<float, 2>{}) ==
        "tanh(dot(x, weight) + bias)");
}

TEST_CASE("the graph shows inner values and gradients, and names stay text") {
  constexpr auto f = [](auto a, auto b) { return cg::square(a * b + 1); };
  const std::string graph = cg::to_dot(f, {.names = {"<b>\"a\"&\\N", "b"}, .numbers = true}, 2.0, 3.0);
  check_mentions(graph, {"value 6.0000</td></tr><tr><td>grad 14.0000", "value 49.0000", "grad 42.0000", "n0 -> o",
                         R"(&#60;b&#62;&#34;a&#34;&#38;\\N)"});
  CHECK(cg::to_dot(f, {}, 2.0, 3.0).find("value") == std::string::npos);
}
