// The bytes of a safetensors file, on disk or in memory.
#pragma once

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <system_error>
#include <tuple>

#include "constgrad/io/file_error.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

class Source {
 public:
  explicit Source(std::span<const std::byte> bytes) : name_("bytes in memory"), bytes_(bytes), size_(bytes.size()) {}

  explicit Source(const std::filesystem::path& path) : name_(path.string()) {
    std::error_code error;
    std::ignore = std::filesystem::file_size(path, error);
    if (error) fail("cannot read: " + error.message());
    // The size is that of the open file, since a save may have replaced the path by now.
    file_.open(path, std::ios::binary | std::ios::ate);
    if (!file_) fail("cannot read: " + std::generic_category().message(errno));
    size_ = static_cast<std::uint64_t>(static_cast<std::streamoff>(file_.tellg()));
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[noreturn]] void fail(const std::string& cause) const { throw FileError(name_, cause); }

  /// The range lies within `size()`.
  void read(std::uint64_t offset, void* destination, std::size_t count) {
    if (count == 0) return;
    if (!file_.is_open()) {
      std::memcpy(destination, bytes_.data() + offset, count);
    } else if (!file_.seekg(static_cast<std::streamoff>(offset))
                    .read(static_cast<char*>(destination), static_cast<std::streamsize>(count))) {
      fail("cannot read: it changed or failed during the read");
    }
  }

  std::string read_text(std::uint64_t offset, std::uint64_t count) {
    std::string text(static_cast<std::size_t>(count), '\0');
    read(offset, text.data(), text.size());
    return text;
  }

 private:
  std::string name_;
  std::span<const std::byte> bytes_;
  std::ifstream file_;
  std::uint64_t size_ = 0;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
