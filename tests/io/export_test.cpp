#include <constgrad/io/export_header.hpp>

#include "edges.hpp"
#include "exported.hpp"
#include "pytorch/classifier.hpp"
#include "support/files.hpp"
#include "support/testing.hpp"

TEST_CASE("an exported header holds the same bits, as a constant") {
  constexpr const auto& net = exported<Classifier<float>>;
  CHECK(numbers_of(net) == numbers_of(initialized<Classifier<float>>(7)));
  constexpr auto y = net(cg::Tensor<float, 3>{1, 2, 3});
  CHECK(gap(y, net(cg::Tensor<float, 3>{1, 2, 3})) < 1e-6);

  using Limits = std::numeric_limits<double>;
  constexpr const auto& numbers = edges<cg::Buffer<double, 5>>;
  CHECK(numbers_of(numbers) == std::vector{0.0, 0.1, Limits::denorm_min(), Limits::max(), -infinity});
  CHECK(std::signbit(numbers(0)));
}

TEST_CASE("a name that is not an identifier never reaches the header") {
  const ScratchFolder folder;
  for (const char* name : {"", "2fast", "a b", "x; int y", "a\n#include <b>"}) {
    check_mentions(error_of([&] { cg::export_header(cg::Neuron<1>{}, folder / "x.hpp", name); }),
                   {"not a C++ identifier"});
  }
  CHECK(folder.file_count() == 0);
}
