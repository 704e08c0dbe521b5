// Replacing a file in one step, on POSIX systems.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include "constgrad/io/file_error.hpp"
#include "constgrad/io/partial_file.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// The file that a plain write to `path` would fill, at the end of any symbolic links. It need not exist.
inline std::filesystem::path written_file(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::path target = std::filesystem::absolute(path, error);
  std::error_code absent;
  for (int links = 0; !error && std::filesystem::is_symlink(target, absent); ++links) {
    target = target.parent_path() / std::filesystem::read_symlink(target, error);
    if (links == 40) error = std::make_error_code(std::errc::too_many_symbolic_link_levels);
  }
  if (!error) target = std::filesystem::weakly_canonical(target, error);
  if (error) throw FileError(path.string(), "cannot write: " + error.message());
  return target;
}

/// Writes beside the target, and takes its place on `commit`. Until then the target is untouched, whatever happens.
class AtomicFile {
 public:
  explicit AtomicFile(const std::filesystem::path& path) : name_(path.string()), target_(detail::written_file(path)) {
    // This asks by the given path, so that the system can refuse a link that it would not follow.
    struct stat previous{};
    const bool exists = ::stat(path.c_str(), &previous) == 0;
    if (!exists && errno != ENOENT) fail();
    if (exists) check_writable(previous);
    if (!partial_.create(target_.string(), exists ? 0600 : 0666)) fail();
    if (exists) take_over(previous);
  }

  void write(std::string_view bytes) {
    while (!bytes.empty()) {
      const auto written = ::write(partial_.descriptor(), bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) fail();
      if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

  void commit() {
    if (::fsync(partial_.descriptor()) != 0 || !partial_.rename_to(target_.string())) fail();
    // The new name survives a power cut once its folder is flushed. Either file is whole, so a failure is no error.
    const int folder = ::open(target_.parent_path().c_str(), O_RDONLY | O_CLOEXEC);
    if (folder < 0) return;
    ::fsync(folder);
    ::close(folder);
  }

 private:
  /// A rename asks only for the folder's permissions. A file that is marked read-only is safe even from root.
  void check_writable(const struct stat& previous) const {
    if (!S_ISREG(previous.st_mode)) fail("it is not a regular file");
    if ((previous.st_mode & 0222U) == 0) fail("it is read-only");
    if (::faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) != 0) fail();
  }

  /// Gives the new file the owner, group and permissions of the previous one.
  void take_over(const struct stat& previous) const {
    const int file = partial_.descriptor();
    struct stat created{};
    if (::fstat(file, &created) != 0) fail();
    const bool same_owner = created.st_uid == previous.st_uid;
    const bool kept =
        (same_owner && created.st_gid == previous.st_gid) || ::fchown(file, previous.st_uid, previous.st_gid) == 0;
    // A group that has the rights of everyone else loses nothing when it is replaced.
    const bool group_matters = ((previous.st_mode >> 3U) & 7U) != (previous.st_mode & 7U);
    if (!kept && (!same_owner || group_matters))
      fail("this user cannot give a new file its owner and group. Remove it first, or choose another path");
    ::fchmod(file, previous.st_mode & 0777U);
  }

  [[noreturn]] void fail(const std::string& cause = std::generic_category().message(errno)) const {
    throw FileError(name_, "cannot write: " + cause);
  }

  std::string name_;
  std::filesystem::path target_;
  PartialFile partial_;
};

}  // namespace detail

/// Replaces a file in one step, or throws `FileError` and leaves it as it was.
inline void write_atomically(const std::filesystem::path& path, std::string_view bytes) {
  detail::AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
