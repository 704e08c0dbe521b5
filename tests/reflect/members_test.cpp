// The kinds of member that Boost.Hana shows.
#include <boost/hana/adapt_struct.hpp>
#include <boost/hana/tuple.hpp>
#include <string>
#include <tuple>

#include "support/testing.hpp"

namespace members_test {

struct Adapted {
  cg::Linear<2, 3, double> first;
  cg::Parameter<double, 3> gain;
};

}  // namespace members_test

BOOST_HANA_ADAPT_STRUCT(members_test::Adapted, first, gain);

namespace {

struct Net : cg::Module<Net> {
  using Pair = std::tuple<cg::Linear<3, 2, double>, cg::Frozen<members_test::Adapted>>;
  using Ends = boost::hana::tuple<cg::Tanh, cg::Parameter<double>>;
  BOOST_HANA_DEFINE_STRUCT(Net, (members_test::Adapted, adapted), (Pair, pair), (Ends, ends));

  [[nodiscard]] constexpr auto forward(const auto& x) const {
    const auto h = std::get<1>(pair).first(std::get<0>(pair)(adapted.first(x) * adapted.gain));
    return boost::hana::at_c<0>(ends)(h) * boost::hana::at_c<1>(ends);
  }
};

}  // namespace

TEST_CASE("adapted structs and tuples are named, counted and trained like other members") {
  STATIC_REQUIRE(cg::parameter_count<Net> == 12 + 8 + 12 + 1);
  STATIC_REQUIRE(cg::trainable_parameter_count<Net> == 12 + 8 + 1);
  STATIC_REQUIRE(!cg::Model<std::tuple<int, cg::Tensor<float, 2>>>);
  const Net net = initialized<Net>();
  std::string names;
  cg::for_each_parameter(net,
                         [&](std::string_view name, const auto& /*parameter*/) { names.append(name).append(" "); });
  CHECK(names ==
        "adapted.first.weight adapted.first.bias adapted.gain pair.0.weight pair.0.bias pair.1.first.weight "
        "pair.1.first.bias pair.1.gain ends.1 ");
  check_passes(cg::check_gradient(squared_error, net, random_tensor<double, 4, 2>(1), random_tensor<double, 4, 3>(2)));
}
