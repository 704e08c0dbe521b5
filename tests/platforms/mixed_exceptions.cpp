// Built with and without exceptions, and linked into one program. A bad label throws in the first file, and reaches
// `on_bad_input` in the second, in either link order.
#include <constgrad/constgrad.hpp>
#include <cstdlib>
#include <stdexcept>

namespace cg = constgrad;

namespace {
float loss_of(int label) { return cg::cross_entropy(cg::Tensor<float, 1, 2>{}, cg::Tensor<int, 1>{label}); }
}  // namespace

float loss_without_exceptions(int label);

#if defined(__cpp_exceptions)
int main() {
  try {
    loss_of(2);
    return 1;
  } catch (const std::out_of_range&) {
    cg::on_bad_input = [](const char* /*message*/) { std::_Exit(0); };
  }
  loss_without_exceptions(2);
  return 2;
}
#else
float loss_without_exceptions(int label) { return loss_of(label); }
#endif
