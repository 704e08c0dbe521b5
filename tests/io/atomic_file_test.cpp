#include <sys/wait.h>

#include <atomic>
#include <constgrad/io/atomic_file.hpp>
#include <csignal>
#include <thread>

#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

namespace fs = std::filesystem;

std::string write_error(const fs::path& path) {
  return error_of([&] { cg::write_atomically(path, "new"); });
}

/// Runs `action` in a process of its own, and returns how that ended.
int in_child(auto action) {
  const pid_t child = fork();
  if (child == 0) _exit(action() ? 0 : 1);
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

TEST_CASE("a write follows links to a file that does not exist yet") {
  const ScratchFolder folder;
  fs::create_directories(folder / "disk/inner");
  fs::create_directory_symlink("disk/inner", folder / "short");
  fs::create_symlink("short/second", folder / "first");
  fs::create_symlink("../net", folder / "disk/inner/second");
  cg::write_atomically(folder / "first", "new");
  CHECK(read_file(folder / "disk/net") == "new");
  CHECK((fs::is_symlink(folder / "first") && fs::is_symlink(folder / "disk/inner/second")));

  fs::create_symlink("loop", folder / "loop");
  check_mentions(write_error(folder / "loop"), {"loop", "cannot write"});
  fs::create_symlink("unmounted/net", folder / "away");
  check_mentions(write_error(folder / "away"), {"away", "No such file"});
  CHECK(fs::is_symlink(folder / "away"));
}

TEST_CASE("a read-only file is left alone, also by root") {
  const ScratchFolder folder;
  write_file(folder / "best", "precious");
  fs::permissions(folder / "best", fs::perms::owner_read);
  check_mentions(write_error(folder / "best"), {"best", "read-only"});
  CHECK(read_file(folder / "best") == "precious");
  CHECK(folder.file_count() == 1);
}

TEST_CASE("a file keeps its owner and group, or is not replaced") {
  const ScratchFolder folder;
  const fs::path path = folder / "net";
  write_file(path, "old");
  // Only root can set this up.
  if (chown(path.c_str(), 1234, 5678) != 0) return;
  fs::permissions(path, fs::perms{0664});
  cg::write_atomically(path, "root's");
  struct stat after{};
  REQUIRE(stat(path.c_str(), &after) == 0);
  CHECK((after.st_uid == 1234 && after.st_gid == 5678 && (after.st_mode & 0777U) == 0664));

  fs::permissions(folder.path(), fs::perms::all);
  const auto is_refused = [&](const char* cause) {
    return in_child([&] { return seteuid(4321) == 0 && write_error(path).find(cause) != std::string::npos; }) == 0;
  };
  CHECK(is_refused("Permission denied"));
  fs::permissions(path, fs::perms{0666});
  CHECK(is_refused("owner and group"));
  CHECK(read_file(path) == "root's");
  CHECK(folder.file_count() == 1);
}

TEST_CASE("partial files do not pile up after kills") {
  const ScratchFolder folder;
  for (const char* name : {"net.partial1", "net.partial5"}) write_file(folder / name, "left over");
  for (int turn = 0; turn < 3; ++turn) {
    const int status = in_child([&] {
      cg::detail::AtomicFile file(folder / "net");
      file.write("half");
      return std::raise(SIGKILL) == 0;
    });
    CHECK(WIFSIGNALED(status));
    CHECK(folder.file_count() == 1);
  }
  cg::write_atomically(folder / "net", "new");
  CHECK(read_file(folder / "net") == "new");
  CHECK(folder.file_count() == 1);
}

TEST_CASE("writers of one path leave each other's files alone") {
  const ScratchFolder folder;
  {
    cg::detail::AtomicFile slow(folder / "net");
    slow.write("slow");
    cg::write_atomically(folder / "net", "quick");
    CHECK(read_file(folder / "net") == "quick");
    slow.commit();
  }
  CHECK(read_file(folder / "net") == "slow");

  std::atomic<int> faults = 0;
  const auto write_often = [&](char letter) {
    for (int turn = 0; turn < 100; ++turn) {
      faults += error_of([&] { cg::write_atomically(folder / "net", std::string(5000, letter)); }).empty() ? 0 : 1;
      const std::string seen = read_file(folder / "net");
      faults += seen == std::string(5000, seen[0]) ? 0 : 1;
    }
  };
  std::array writers{std::thread(write_often, 'a'), std::thread(write_often, 'b'), std::thread(write_often, 'c')};
  for (std::thread& writer : writers) writer.join();
  CHECK(faults == 0);
  CHECK(folder.file_count() == 1);
}
