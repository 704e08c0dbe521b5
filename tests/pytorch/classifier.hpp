// The twin of `classifier` in make_fixtures.py.
#pragma once

#include <constgrad/constgrad.hpp>

namespace testing {

namespace cg = constgrad;

template <class T>
struct Residual : cg::Module<Residual<T>> {
  BOOST_HANA_DEFINE_STRUCT(Residual, (cg::Linear<5, 12, T>, up), (cg::Linear<12, 5, T>, down));
  [[nodiscard]] constexpr auto forward(auto x) const { return x + down(cg::gelu(up(x))); }
};

template <class T>
using Classifier = cg::Sequential<cg::Linear<3, 5, T>, cg::Tanh, Residual<T>, cg::ReLU, cg::Linear<5, 4, T>>;

}  // namespace testing
