// The scalar function in CppAD, taped and optimised once.
#include "baselines/cppad.hpp"

#include <vector>

#include "scalars/swing.hpp"

namespace {

struct Slopes {
  CppAD::ADFun<float> function;
  std::vector<float> point{0, 0};
  std::vector<float> seed{1};

  Slopes() {
    std::vector<CppAD::AD<float>> x{1, 1};
    CppAD::Independent(x);
    function.Dependent(x, {bench::swing(x[0], x[1])});
    function.optimize();
  }

  float operator()(float angle, float speed) {
    point = {angle, speed};
    function.Forward(0, point);
    const std::vector<float> slopes = function.Reverse(1, seed);
    return slopes[0] + slopes[1];
  }
};

const bool entered = bench::enter<bench::Swing<Slopes>>(bench::swing_name, "CppAD");

}  // namespace
