// Replacing a file in one step, on POSIX systems.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "constgrad/io/file_error.hpp"

namespace constgrad::inline CONSTGRAD_TARGET {
namespace detail {

/// Writes beside the target, and takes its place on `commit`. Until then the target is untouched, whatever happens.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path) : name_(path.string()) {
    // Through a symbolic link, as a plain write would go.
    std::error_code error;
    target_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
    if (error) throw FileError(name_, "cannot write: " + error.message());
    struct stat previous{};
    const bool exists = ::stat(target_.c_str(), &previous) == 0;
    if (exists && !S_ISREG(previous.st_mode)) throw FileError(name_, "cannot write: it is not a regular file");
    for (int attempt = 0; descriptor_ < 0; ++attempt) {
      temporary_ = target_.string() + ".partial" + std::to_string(attempt);
      descriptor_ = ::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? 0600 : 0666);
      if (descriptor_ < 0 && errno != EEXIST) fail();
    }
    if (exists) ::fchmod(descriptor_, previous.st_mode & 0777U);
  }
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile() {
    if (descriptor_ >= 0) ::close(descriptor_);
    if (!temporary_.empty()) ::unlink(temporary_.c_str());
  }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto written = ::write(descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) fail();
      if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

  void commit() {
    if (::fsync(descriptor_) != 0 || ::close(std::exchange(descriptor_, -1)) != 0) fail();
    if (std::rename(temporary_.c_str(), target_.c_str()) != 0) fail();
    temporary_.clear();
    // The new name survives a power cut once its folder is flushed. Either file is whole, so a failure is no error.
    descriptor_ = ::open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor_ >= 0) ::fsync(descriptor_);
  }

 private:
  [[noreturn]] void fail() const { throw FileError(name_, "cannot write: " + std::generic_category().message(errno)); }

  std::string name_;
  std::filesystem::path target_;
  std::string temporary_;
  int descriptor_ = -1;
};

}  // namespace detail

/// Replaces a file in one step, or throws `FileError` and leaves it as it was.
inline void write_atomically(const std::filesystem::path& path, std::string_view bytes) {
  detail::AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace constgrad::inline CONSTGRAD_TARGET
