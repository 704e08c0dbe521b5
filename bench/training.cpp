// `fit` and `predict` beside bare loops, and `load` beside a plain read.
#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <vector>

#include "constgrad/constgrad.hpp"
#include "constgrad/io/safetensors.hpp"
#include "constgrad/train/fit.hpp"
#include "constgrad/train/predict.hpp"
#include "harness.hpp"

namespace {

namespace cg = constgrad;

constexpr auto loss = [](const auto& net, auto x, auto y) { return cg::cross_entropy(net(x), y); };

template <std::size_t Rows>
struct Images {
  using Net = cg::MLP<784, 16, 16, 10>;
  std::vector<float> pixels = std::vector<float>(Rows * 784);
  std::vector<int> labels = std::vector<int>(Rows);
  Net net;
  cg::Adam<Net> optimizer;

  Images() {
    cg::Random random;
    for (float& pixel : pixels) pixel = random.uniform<float>();
    for (int& label : labels) label = static_cast<int>(random.below(10));
    cg::initialize(net, 1);
  }
};

template <std::size_t Rows>
struct Fit : Images<Rows> {
  double iterate(std::size_t i) {
    const cg::Dataset data{cg::rows<784>(this->pixels), cg::rows<>(this->labels)};
    return cg::fit<32>(loss, this->net, this->optimizer, data, {.epochs = 1, .seed = i, .progress = nullptr})
        .epochs[0]
        .loss;
  }
};

template <std::size_t Rows>
struct BareLoop : Images<Rows> {
  double iterate(std::size_t i) {
    std::vector<std::size_t> order(Rows);
    std::iota(order.begin(), order.end(), std::size_t{0});
    cg::Random{i}.shuffle(order);
    cg::Tensor<float, 32, 784> x;
    cg::Tensor<int, 32> y;
    double total = 0;
    for (std::size_t first = 0; first < Rows; first += 32) {
      for (std::size_t row = 0; row < 32; ++row) {
        std::copy_n(&this->pixels[order[first + row] * 784], 784, &x(row, 0));
        y[row] = this->labels[order[first + row]];
      }
      total += static_cast<double>(cg::train_step(loss, this->net, this->optimizer, x, y));
    }
    return total * 32 / Rows;
  }
};

template <bool Batched>
struct Predict : Images<1000> {
  std::vector<float> scores = std::vector<float>(10000);

  double iterate(std::size_t /*i*/) {
    if (Batched) cg::predict(net, cg::rows<784>(pixels), scores);
    for (std::size_t row = 0; !Batched && row < 1000; ++row)
      std::copy_n(net(cg::view<784>(&pixels[row * 784])).data(), 10, &scores[row * 10]);
    return static_cast<double>(scores.back());
  }
};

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

template <std::size_t Rows>
bool enter_fit() {
  const std::string workload = "fit 784-16-16-10, an epoch of " + std::to_string(Rows) + " rows";
  return bench::enter<Fit<Rows>>(workload, bench::ours, 2) && bench::enter<BareLoop<Rows>>(workload, "bare loop");
}

const bool entered = enter_fit<1600>() && enter_fit<60000>() &&
                     bench::enter<Predict<true>>("predict 784-16-16-10, 1000 rows", bench::ours) &&
                     bench::enter<Predict<false>>("predict 784-16-16-10, 1000 rows", "row by row") &&
                     bench::enter<Load>("load 100 MB of weights", bench::ours, 1) &&
                     bench::enter<Read>("load 100 MB of weights", "read the file");

}  // namespace
