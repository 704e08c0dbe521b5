// Writes tensors in PyTorch's layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "constgrad/io/atomic_file.hpp"
#include "constgrad/io/safetensors/contents.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

template <class T>
std::string_view bytes_of(const T* numbers, std::size_t count) {
  return {reinterpret_cast<const char*>(numbers), count * sizeof(T)};
}

/// What could not be loaded again is not saved, so that a diverged run cannot replace a good file.
template <class T>
void check_saveable(const Contents<const T>& contents, const std::filesystem::path& path) {
  for (const Target<const T>& tensor : contents.tensors) {
    if (!safetensors::is_sound(tensor.data, tensor.size, tensor.is_weight)) {
      throw FileError(path.string(),
                      "not saved, because " + safetensors::in_quotes(tensor.name) + " has numbers that are not finite");
    }
  }
}

/// A tensor's numbers in row-major order, in `spare` if they are stored otherwise.
template <class T>
const T* row_major(const Target<const T>& tensor, std::vector<T>& spare) {
  if (!tensor.column_major) return tensor.data;
  spare.resize(tensor.size);
  safetensors::transpose(spare.data(), tensor.data, tensor.shape[1], tensor.shape[0]);
  return spare.data();
}

template <class T>
void write(const Contents<const T>& contents, const std::filesystem::path& path) {
  safetensors::check_saveable(contents, path);
  nlohmann::json header{{"__metadata__", contents.metadata}};
  std::uint64_t offset = 0;
  for (const Target<const T>& tensor : contents.tensors) {
    const std::uint64_t end = offset + (tensor.size * sizeof(T));
    header[tensor.name] = {{"dtype", dtype_of<T>.name}, {"shape", tensor.shape}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text;
  try {
    text = header.dump();
  } catch (const nlohmann::json::exception&) {
    throw FileError(path.string(), "not saved, because a name or a description is not UTF-8");
  }
  text.append((8 - (text.size() % 8)) % 8, ' ');  // Aligns the data, for readers that map the file.
  const std::uint64_t length = text.size();

  detail::AtomicFile file(path);
  file.write(safetensors::bytes_of(&length, 1));
  file.write(text);
  std::vector<T> spare;
  for (const Target<const T>& tensor : contents.tensors)
    file.write(safetensors::bytes_of(safetensors::row_major(tensor, spare), tensor.size));
  file.commit();
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
