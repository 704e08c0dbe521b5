// expect: or on their number
#include <constgrad/constgrad.hpp>
#include <constgrad/train/predict.hpp>

namespace counted_rows {

namespace cg = constgrad;

struct Scaled : cg::Module<Scaled> {
  BOOST_HANA_DEFINE_STRUCT(Scaled, (cg::Linear<3, 2>, linear));

  template <class X>
  [[nodiscard]] constexpr auto forward(X x) const {
    [[maybe_unused]] const auto unread = cg::mean(x);
#ifdef MISTAKE
    return linear(x) / X::Shape::extent(0);
#else
    return linear(x) / X::Shape::extent(-1);
#endif
  }
};

auto run(const Scaled& net, const std::vector<float>& numbers) { return cg::predict(net, cg::rows<3>(numbers)); }

}  // namespace counted_rows
