// Weights as C++ source, for programs without a file system.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "constgrad/int8/quantized.hpp"
#include "constgrad/io/atomic_file.hpp"
#include "constgrad/io/print.hpp"
#include "constgrad/io/safetensors/writer.hpp"
#include "constgrad/nn/embedded.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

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

/// `builder<Model, fingerprint>(numbers)` makes the model during constant evaluation.
template <class M>
void write_header(const std::filesystem::path& path, const std::string& name, const std::string& includes,
                  const std::string& number_type, const std::string& numbers, const std::string& builder,
                  const M& model) {
  constexpr std::size_t count = parameter_count<M> + count_elements<M>(Role::buffer);
  require<count <= max_exported_numbers, mistake::ExportSize<limit<max_exported_numbers>, given<count>>>();
  detail::check_identifier(path, name);
  constgrad::write_atomically(path, "// Weights exported by constgrad.\n#pragma once\n\n" + includes +
                                        "\ninline constexpr " + number_type + " " + name + "_numbers[]{" + numbers +
                                        "\n};\n\ntemplate <class Model>\ninline constexpr auto " + name +
                                        " = constgrad::" + builder + "<Model, " +
                                        std::to_string(detail::fingerprint(model)) + "U>(" + name + "_numbers);\n");
}

}  // namespace detail

/// Writes a header in which `name<Net>` is a constexpr `Net` with these weights, exact to the bit.
template <Model M>
void export_header(const M& model, const std::filesystem::path& path, const std::string& name) {
  using T = detail::NumberOrFloat<M>;
  const auto contents = safetensors::contents_of(model);
  safetensors::check_saveable(contents, path);
  std::string text;
  std::vector<T> spare;
  for (const auto& tensor : contents.tensors) {
    text.append("\n    // ").append(tensor.name).append(" ").append(detail::shape_text(tensor.shape));
    const T* const numbers = safetensors::row_major(tensor, spare);
    for (std::size_t i = 0; i < tensor.size; ++i)
      text.append(i % 4 == 0 ? "\n    " : " ").append(detail::exact_literal(numbers[i])).append(",");
  }
  detail::write_header(path, name, "#include <constgrad/nn/embedded.hpp>\n#include <limits>\n",
                       sizeof(T) == 4 ? "float" : "double", text, "embedded", model);
}

/// The same for the result of `quantize`: `name<Net>` is a constexpr `Quantized<Net>`.
template <class Net>
void export_header(const Quantized<Net>& net, const std::filesystem::path& path, const std::string& name) {
  std::string text;
  std::size_t count = 0;
  detail::for_each_quantized_number(net, [&]<class Number>(Number number) {
    const auto bits =
        Real<Number> ? std::bit_cast<std::int32_t>(static_cast<float>(number)) : static_cast<std::int32_t>(number);
    text.append(count++ % 16 == 0 ? "\n    " : " ").append(std::to_string(bits)).append(",");
  });
  detail::write_header(path, name, "#include <constgrad/int8/quantized.hpp>\n#include <cstdint>\n", "std::int32_t",
                       text, "embedded_int8", *std::make_unique<Net>());
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
