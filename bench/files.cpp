// `load` and `save` beside plain reading and writing.
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <memory>
#include <string_view>

#include "constgrad/constgrad.hpp"
#include "constgrad/io/safetensors.hpp"
#include "harness/entry.hpp"

namespace {

namespace cg = constgrad;

struct WeightsFile {
  using Net = cg::MLP<2500, 5000, 2500>;
  std::filesystem::path path = std::filesystem::temp_directory_path() / ("constgrad-bench-" + std::to_string(getpid()));
  std::unique_ptr<Net> net = std::make_unique<Net>();

  WeightsFile() {
    cg::initialize(*net, 1);
    cg::save(*net, path);
  }
  ~WeightsFile() { std::filesystem::remove(path); }

  static WeightsFile& shared() {
    static WeightsFile file;
    return file;
  }
};

struct Load {
  static constexpr std::size_t checked_iterations = 1;
  WeightsFile& file = WeightsFile::shared();
  double iterate(std::size_t /*i*/) {
    cg::load(*file.net, file.path);
    return static_cast<double>(file.net->layer<2>().bias(2499));
  }
};

struct Read {
  WeightsFile& file = WeightsFile::shared();
  double iterate(std::size_t /*i*/) {
    const std::size_t size = std::filesystem::file_size(file.path);
    const auto numbers = std::make_unique_for_overwrite<float[]>(size / 4);
    std::ifstream(file.path, std::ios::binary)
        .read(reinterpret_cast<char*>(numbers.get()), static_cast<std::streamsize>(size));
    return static_cast<double>(numbers[(size / 4) - 1]);
  }
};

struct Save {
  static constexpr std::size_t checked_iterations = 0;
  WeightsFile& file = WeightsFile::shared();

  double iterate(std::size_t /*i*/) { return cg::save(*file.net, file.path), 0; }
};

/// As many bytes, flushed to the disk as `save` does.
struct Write {
  WeightsFile& file = WeightsFile::shared();
  std::filesystem::path path = file.path.string() + ".bytes";

  ~Write() { std::filesystem::remove(path); }
  double iterate(std::size_t /*i*/) {
    cg::write_atomically(path, std::string_view(reinterpret_cast<const char*>(file.net.get()), sizeof *file.net));
    return 0;
  }
};

const bool entered = bench::enter<Load>("load 100 MB of weights", bench::ours) &&
                     bench::enter<Read>("load 100 MB of weights", "read the bytes") &&
                     bench::enter<Save>("save 100 MB of weights", bench::ours) &&
                     bench::enter<Write>("save 100 MB of weights", "write the bytes");

}  // namespace
