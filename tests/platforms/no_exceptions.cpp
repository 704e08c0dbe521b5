// Without exceptions, bad input reaches `on_bad_input`.
#include <constgrad/constgrad.hpp>
#include <cstdlib>
#include <string_view>

int main() {
  constgrad::on_bad_input = [](const char* message) { std::_Exit(std::string_view(message) == "label" ? 0 : 1); };
  const constgrad::Tensor<int, 1> label{2};
  return constgrad::cross_entropy(constgrad::Tensor<float, 1, 2>{}, label) > 0 ? 2 : 3;
}
