// Weights to and from PyTorch. Needs nlohmann-json.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <cstddef>
#include <filesystem>
#include <span>

#include "constgrad/io/file_error.hpp"
#include "constgrad/io/safetensors/archive.hpp"
#include "constgrad/io/safetensors/best_weights.hpp"
#include "constgrad/io/safetensors/contents.hpp"
#include "constgrad/io/safetensors/reader.hpp"
#include "constgrad/io/safetensors/writer.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {

/// Loads every parameter and buffer by name, or throws `FileError` and leaves the model as it was. The path is a
/// safetensors file, the index of several, or a folder that `save_pretrained` wrote.
template <Model M>
LoadReport load(M& model, const std::filesystem::path& path, const LoadOptions& options = {}) {
  safetensors::Archive archive(path);
  safetensors::prefer_best_weights(archive.header);
  return safetensors::read(archive.source(), archive.header, safetensors::contents_of(model), options,
                           {.ties_embeddings = safetensors::ties_embeddings(archive.folder() / "config.json")});
}

/// The same, from the bytes of a file: `load(model, std::as_bytes(std::span(buffer)))`.
template <Model M>
LoadReport load(M& model, std::span<const std::byte> bytes, const LoadOptions& options = {}) {
  safetensors::Source source(bytes);
  safetensors::Header header = safetensors::read_header(source);
  safetensors::prefer_best_weights(header);
  return safetensors::read(source, header, safetensors::contents_of(model), options);
}

/// Replaces the file in one step, or throws `FileError` and leaves it as it was.
template <Model M>
void save(const M& model, const std::filesystem::path& path) {
  safetensors::write(safetensors::contents_of(model), path);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
