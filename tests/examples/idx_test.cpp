#include "common/idx.hpp"

#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

std::string idx(std::initializer_list<char> sizes, const std::string& data) {
  std::string bytes{0, 0, 8, static_cast<char>(sizes.size())};
  for (const char size : sizes) bytes += {0, 0, 0, size};
  return bytes + data;
}

const std::string two_images = idx({2, 28, 28}, std::string(2 * example::image_size, '\xff'));
const std::string two_labels = idx({2}, "\3\11");

std::string error_for(const std::string& images, const std::string& labels) {
  const ScratchFolder folder;
  write_file(folder / "train-images-idx3-ubyte", images);
  write_file(folder / "train-labels-idx1-ubyte", labels);
  return error_of([&] { example::read_images(folder.path(), "train"); });
}

}  // namespace

TEST_CASE("IDX files are read plain or gzipped, under their usual names") {
  const ScratchFolder folder;
  gzFile file = gzopen((folder / "t10k-images-idx3-ubyte.gz").c_str(), "wb");
  gzwrite(file, two_images.data(), static_cast<unsigned>(two_images.size()));
  gzclose(file);
  write_file(folder / "t10k-labels.idx1-ubyte", two_labels);
  const example::Images images = example::read_images(folder.path(), "t10k");
  CHECK(images.labels == std::vector<std::uint8_t>{3, 9});
  CHECK(images.pixels == std::vector<float>(2 * example::image_size, 1));

  const std::string packed = read_file(folder / "t10k-images-idx3-ubyte.gz");
  for (std::size_t size = 2; size < packed.size(); ++size)
    check_mentions(error_for(packed.substr(0, size), two_labels), {"train-images", "cut short"});
  check_mentions(error_of([&] { example::read_images(folder.path(), "train"); }),
                 {"train-images-idx3-ubyte.gz", "No such file"});
}

TEST_CASE("mismatched IDX files name the file and the cause") {
  check_mentions(error_for(two_labels, two_labels), {"train-images", "not an IDX file"});
  check_mentions(error_for(two_images.substr(0, 900), two_labels), {"train-images", "after 1 of 2 items"});
  check_mentions(error_for(two_images + "x", two_labels), {"train-images", "more data"});
  check_mentions(error_for(idx({2, 32, 32}, ""), two_labels), {"train-images", "32 x 32"});
  check_mentions(error_for(two_images, idx({3}, "\1\1\1")), {"train-labels", "3 labels for 2 images"});
  check_mentions(error_for(two_images, idx({2}, "\1\12")), {"train-labels", "item 2 has the label 10"});
}
