// expect: longer than the model allows
// expect: limit<4>
// expect: given<5>
#include <constgrad/constgrad.hpp>

namespace sequence_length {

namespace cg = constgrad;

#ifdef MISTAKE
auto run() { return cg::GPT<5, 4, 4, 2, 1>{}(cg::Tensor<int, 5>{}); }
#else
auto run() { return cg::GPT<5, 4, 4, 2, 1>{}(cg::Tensor<int, 4>{}); }
#endif

}  // namespace sequence_length
