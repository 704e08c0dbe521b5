// Images and labels in MNIST's IDX format, plain or gzipped.
#pragma once

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace example {

inline constexpr std::size_t image_side = 28;
inline constexpr std::size_t image_size = image_side * image_side;
inline constexpr std::size_t class_count = 10;

struct Images {
  std::vector<float> pixels;  // From 0 to 1.
  std::vector<std::uint8_t> labels;
};

class IdxFile {
 public:
  /// Opens `<set>-<kind>-idx<rank>-ubyte`, under any of the spellings that downloads of it have.
  IdxFile(const std::filesystem::path& folder, const std::string& stem, std::size_t rank) {
    const std::string tail = "idx" + std::to_string(rank) + "-ubyte";
    const std::array names{stem + "-" + tail + ".gz", stem + "-" + tail, stem + "." + tail + ".gz", stem + "." + tail};
    const auto* const found = std::find_if(names.begin(), names.end(),
                                           [&](const std::string& name) { return is_regular_file(folder / name); });
    path_ = (folder / (found == names.end() ? names[0] : *found)).string();
    file_.reset(gzopen(path_.c_str(), "rb"));
    if (!file_) fail("cannot read: " + std::generic_category().message(errno));
    if (read_number() != 0x800 + rank) fail("this is not an IDX file of bytes with " + std::to_string(rank) + " axes");
    for (std::size_t axis = 0; axis < rank; ++axis) sizes.push_back(read_number());
    if (sizes[0] == 0) fail("it has no items");
  }

  [[noreturn]] void fail(const std::string& cause) const { throw std::runtime_error(path_ + ": " + cause); }

  /// All items. Memory grows as they arrive, so a header that lies costs none.
  std::vector<std::uint8_t> read_items(std::size_t item_size) {
    constexpr std::size_t piece = 1 << 20;
    std::vector<std::uint8_t> bytes;
    for (const std::size_t total = sizes[0] * item_size; bytes.size() < total;) {
      const std::size_t done = bytes.size();
      bytes.resize(std::min(total, done + piece));
      const std::size_t count = read(&bytes[done], bytes.size() - done);
      if (done + count < bytes.size())
        fail("it is cut short after " + std::to_string((done + count) / item_size) + " of " + std::to_string(sizes[0]) +
             " items");
    }
    // Reading on also makes zlib verify its checksum.
    std::uint8_t extra = 0;
    if (read(&extra, 1) != 0) fail("it has more data than its header says");
    int status = Z_OK;
    if (gzerror(file_.get(), &status); status != Z_OK) fail("it is cut short in its checksum");
    return bytes;
  }

  std::vector<std::size_t> sizes;

 private:
  std::size_t read(std::uint8_t* bytes, std::size_t count) {
    const int result = gzread(file_.get(), bytes, static_cast<unsigned>(count));
    if (result < 0) fail("its compressed data is damaged");
    return static_cast<std::size_t>(result);
  }

  std::size_t read_number() {
    std::array<std::uint8_t, 4> bytes{};
    if (read(bytes.data(), bytes.size()) != bytes.size()) fail("it is cut short in its header");
    std::size_t number = 0;
    for (const std::uint8_t byte : bytes) number = (number << 8U) | byte;
    return number;
  }

  std::string path_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_{nullptr, gzclose};
};

/// `set` is "train" or "t10k".
inline Images read_images(const std::filesystem::path& folder, const std::string& set) {
  IdxFile images(folder, set + "-images", 3);
  IdxFile labels(folder, set + "-labels", 1);
  if (images.sizes[1] != image_side || images.sizes[2] != image_side) {
    images.fail("its images are " + std::to_string(images.sizes[1]) + " x " + std::to_string(images.sizes[2]) +
                ", not 28 x 28");
  }
  if (labels.sizes[0] != images.sizes[0])
    labels.fail("it has " + std::to_string(labels.sizes[0]) + " labels for " + std::to_string(images.sizes[0]) +
                " images");
  Images result{{}, labels.read_items(1)};
  for (std::size_t i = 0; i < result.labels.size(); ++i) {
    if (result.labels[i] >= class_count)
      labels.fail("item " + std::to_string(i + 1) + " has the label " + std::to_string(result.labels[i]) +
                  ", outside 0 to 9");
  }
  const std::vector<std::uint8_t> bytes = images.read_items(image_size);
  result.pixels.resize(bytes.size());
  std::transform(bytes.begin(), bytes.end(), result.pixels.begin(),
                 [](std::uint8_t byte) { return static_cast<float>(byte) / 255; });
  return result;
}

}  // namespace example
