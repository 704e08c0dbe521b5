// CppAD, with the one function that it lacks.
#pragma once

#include <cppad/cppad.hpp>

namespace CppAD {

inline AD<float> relu(const AD<float>& x) { return CondExpGt(x, AD<float>(0), x, AD<float>(0)); }

}  // namespace CppAD
