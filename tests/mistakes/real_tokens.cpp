// expect: looked up by integers
#include <constgrad/constgrad.hpp>

namespace real_tokens {

namespace cg = constgrad;

#ifdef MISTAKE
auto run() { return cg::Embedding<5, 4>{}(cg::Tensor<float, 3>{}); }
#else
auto run() { return cg::Embedding<5, 4>{}(cg::Tensor<int, 3>{}); }
#endif

}  // namespace real_tokens
