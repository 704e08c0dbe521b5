// Weights as C++ source, for programs without a file system.
#pragma once

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "constgrad/io/atomic_file.hpp"
#include "constgrad/io/print.hpp"
#include "constgrad/io/safetensors/writer.hpp"
#include "constgrad/nn/embedded.hpp"

namespace constgrad {

/// Compilers build larger models only with raised limits for constant evaluation.
inline constexpr std::size_t max_exported_numbers = 250'000;

namespace detail {

/// A hexadecimal literal, which is exact.
template <class T>
std::string exact_literal(T number) {
  std::string text = std::signbit(number) ? "-" : "";
  if (!simd::is_finite(number)) return text + "std::numeric_limits<float>::infinity()";
  std::array<char, 32> digits{};
  text.append("0x").append(digits.data(),
                           std::to_chars(digits.begin(), digits.end(), std::abs(number), std::chars_format::hex).ptr);
  return sizeof(T) == 4 ? text + 'F' : text;
}

inline void check_identifier(const std::filesystem::path& path, const std::string& name) {
  const bool valid =
      !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == std::string::npos;
  if (!valid)
    throw FileError(path.string(), "not saved, because " + safetensors::in_quotes(name) + " is not a C++ identifier");
}

}  // namespace detail

/// Writes a header in which `name<Net>` is a constexpr `Net` with these weights, exact to the bit.
template <Model M>
void export_header(const M& model, const std::filesystem::path& path, const std::string& name) {
  using T = detail::NumberOrFloat<M>;
  constexpr std::size_t count = parameter_count<M> + detail::count_elements<M>(Role::buffer);
  detail::require<count <= max_exported_numbers, mistake::ExportSize<limit<max_exported_numbers>, given<count>>>();
  detail::check_identifier(path, name);
  const auto contents = safetensors::contents_of(model);
  safetensors::check_saveable(contents, path);

  std::string text =
      "// Weights exported by constgrad.\n#pragma once\n\n#include <constgrad/nn/embedded.hpp>\n#include <limits>\n\n";
  text.append("inline constexpr ").append(sizeof(T) == 4 ? "float " : "double ").append(name).append("_numbers[]{");
  std::vector<T> spare;
  for (const auto& tensor : contents.tensors) {
    text.append("\n    // ").append(tensor.name).append(" ").append(detail::shape_text(tensor.shape));
    const T* const numbers = safetensors::row_major(tensor, spare);
    for (std::size_t i = 0; i < tensor.size; ++i)
      text.append(i % 4 == 0 ? "\n    " : " ").append(detail::exact_literal(numbers[i])).append(",");
  }
  text.append("\n};\n\ntemplate <class Model>\ninline constexpr Model ")
      .append(name)
      .append(" = constgrad::embedded<Model, ");
  text.append(std::to_string(detail::fingerprint(model))).append("U>(").append(name).append("_numbers);\n");
  write_atomically(path, text);
}

}  // namespace constgrad
