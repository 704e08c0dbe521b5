// Safetensors files made by hand, and what loading says to them.
#pragma once

#include <constgrad/io/safetensors.hpp>
#include <cstddef>
#include <string>
#include <type_traits>
#include <vector>

#include "support/files.hpp"
#include "support/testing.hpp"

namespace testing {

inline std::string file_of(const std::string& header, const std::string& data) {
  const std::uint64_t length = header.size();
  return std::string(cg::safetensors::bytes_of(&length, 1)) + header + data;
}

struct Stored {
  std::string name;
  std::vector<std::size_t> shape;
  std::vector<float> numbers;
  std::string dtype = "F32";
};

/// A file without padding, so its data is rarely aligned.
inline std::string file_of(const std::vector<Stored>& tensors) {
  nlohmann::json header = nlohmann::json::object();
  std::string data;
  for (const Stored& tensor : tensors) {
    const std::size_t begin = data.size();
    data += cg::safetensors::bytes_of(tensor.numbers.data(), tensor.numbers.size());
    header[tensor.name] = {{"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {begin, data.size()}}};
  }
  return file_of(header.dump(), data);
}

/// The message with which loading fails, after checking that the model is untouched.
template <class M = cg::MLP<3, 3, 3>, class From>
std::string refusal(const From& from, const cg::LoadOptions& options = {}) {
  auto model = initialized<M>();
  const std::string message = error_of([&] {
    if constexpr (std::is_same_v<From, std::string>) {
      cg::load(model, bytes_of(from), options);
    } else {
      cg::load(model, from, options);
    }
  });
  CHECK(numbers_of(model) == numbers_of(initialized<M>()));
  return message;
}

}  // namespace testing
