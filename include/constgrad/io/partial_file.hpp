// The file that a save fills before it takes the target's place, on POSIX systems.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string>

#include "constgrad/core/target.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// A file called `<target>.partial<n>`. Its writer holds a lock on it, which the system drops when the writer dies. So
/// one without a lock was left by a kill, and the next writer removes it. Functions that fail leave the cause in errno.
class PartialFile {
 public:
  PartialFile() = default;
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() {
    if (descriptor_ < 0) return;
    if (has_name(descriptor_, name_)) ::unlink(name_.c_str());
    ::close(descriptor_);
  }

  [[nodiscard]] bool create(const std::string& target, mode_t mode) {
    const auto numbered = [&](int number) { return target + ".partial" + std::to_string(number); };
    // Writers that ran side by side and finished leave gaps in the numbers.
    constexpr int longest_gap = 8;
    for (int number = 0, gap = 0; gap < longest_gap; ++number)
      gap = remove_if_abandoned(numbered(number)) ? 0 : gap + 1;
    for (int number = 0;; ++number) {
      name_ = numbered(number);
      const int created = ::open(name_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
      if (created < 0 && errno == EEXIST) continue;
      if (created < 0) return false;
      // Until it is locked, another writer may take the new file for an abandoned one. On a file system without locks,
      // none does.
      if ((::flock(created, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && has_name(created, name_)) {
        descriptor_ = created;
        return true;
      }
      ::close(created);
    }
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }

  /// Where machines do not see each other's locks, the name may have passed to another writer's unfinished file.
  [[nodiscard]] bool rename_to(const std::string& target) const {
    errno = EBUSY;
    return has_name(descriptor_, name_) && std::rename(name_.c_str(), target.c_str()) == 0;
  }

 private:
  static bool has_name(int descriptor, const std::string& name) {
    struct stat opened{};
    struct stat named{};
    return ::fstat(descriptor, &opened) == 0 && ::lstat(name.c_str(), &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
  }

  /// Returns whether there was a file of that name.
  static bool remove_if_abandoned(const std::string& name) {
    struct stat found{};
    if (::lstat(name.c_str(), &found) != 0) return false;
    const int other = S_ISREG(found.st_mode) ? ::open(name.c_str(), O_WRONLY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (other < 0) return true;
    if (::flock(other, LOCK_EX | LOCK_NB) == 0 && has_name(other, name)) ::unlink(name.c_str());
    ::close(other);
    return true;
  }

  std::string name_;
  int descriptor_ = -1;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
