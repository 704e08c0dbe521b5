// `fit` and `predict` beside bare loops.
#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <vector>

#include "constgrad/constgrad.hpp"
#include "constgrad/io/safetensors.hpp"
#include "constgrad/parallel/threads.hpp"
#include "constgrad/train/fit.hpp"
#include "constgrad/train/predict.hpp"
#include "harness/entry.hpp"

namespace {

namespace cg = constgrad;

constexpr auto loss = [](const auto& net, auto x, auto y) { return cg::cross_entropy(net(x), y); };

/// A network, its optimizer, and random rows with labels.
template <class Model, std::size_t Rows, std::size_t Width, std::size_t Classes>
struct Classifier {
  using Net = Model;
  std::vector<float> inputs = std::vector<float>(Rows * Width);
  std::vector<int> labels = std::vector<int>(Rows);
  Net net;
  cg::Adam<Net> optimizer;

  Classifier() {
    cg::Random random;
    for (float& number : inputs) number = random.uniform<float>();
    for (int& label : labels) label = static_cast<int>(random.below(Classes));
    cg::initialize(net, 1);
  }
};

template <std::size_t Rows>
using Images = Classifier<cg::MLP<784, 16, 16, 10>, Rows, 784, 10>;

template <std::size_t Rows>
struct Fit : Images<Rows> {
  static constexpr std::size_t checked_iterations = 2;

  double iterate(std::size_t i) {
    const cg::Dataset data{cg::rows<784>(this->inputs), cg::rows<>(this->labels)};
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
        std::copy_n(&this->inputs[order[first + row] * 784], 784, &x(row, 0));
        y[row] = this->labels[order[first + row]];
      }
      total += static_cast<double>(cg::train_step(loss, this->net, this->optimizer, x, y));
    }
    return total * 32 / Rows;
  }
};

enum class Predicting : unsigned char { in_batches, on_threads, row_by_row };

template <std::size_t Rows, Predicting How>
struct Predict : Images<Rows> {
  using Net = typename Images<Rows>::Net;
  static constexpr const char* kind = "predict";
  static constexpr std::size_t checked_iterations = 1;
  static constexpr double multiply_adds = Rows * cg::multiply_adds<Net, cg::Shape<784>>;
  std::vector<float> scores = std::vector<float>(10 * Rows);
  cg::Threads threads{2};

  struct Saved {
    BOOST_HANA_DEFINE_STRUCT(Saved, (Net, model), (cg::Buffer<float, 1, Rows, 784>, x));
  };
  void save(const std::filesystem::path& path) const {
    const auto saved = std::make_unique<Saved>();
    saved->model = this->net;
    std::ranges::copy(this->inputs, saved->x.storage().begin());
    cg::save(*saved, path);
  }

  double iterate(std::size_t /*i*/) {
    if (How == Predicting::in_batches) cg::predict(this->net, cg::rows<784>(this->inputs), scores);
    if (How == Predicting::on_threads) cg::predict(threads, this->net, cg::rows<784>(this->inputs), scores);
    for (std::size_t row = 0; How == Predicting::row_by_row && row < Rows; ++row)
      std::copy_n(this->net(cg::view<784>(&this->inputs[row * 784])).data(), 10, &scores[row * 10]);
    return static_cast<double>(scores.back());
  }
};

constexpr std::size_t large_batch = 16384;

/// Steps that cover a large batch.
template <std::size_t Batch>
struct LargeBatch : Classifier<cg::MLP<24, 96, 96, 96, 5>::with<cg::Tanh>, large_batch, 24, 5> {
  static constexpr std::size_t checked_iterations = 0;
  static constexpr double multiply_adds = large_batch * ((3.0 * cg::multiply_adds<Net, cg::Shape<24>>)-(24 * 96));

  double iterate(std::size_t /*i*/) {
    float last = 0;
    for (std::size_t first = 0; first < large_batch; first += Batch)
      last = cg::train_step(loss, net, optimizer, cg::view<Batch, 24>(&inputs[first * 24]),
                            cg::view<Batch>(&labels[first]));
    return static_cast<double>(last);
  }
};

bool enter_large_batch() {
  const std::string workload = "train 24-96-96-96-5, one batch of 16384";
  return bench::enter<LargeBatch<large_batch>>(workload, bench::ours) &&
         bench::enter<LargeBatch<128>>(workload, "constgrad, batches of 128");
}

template <std::size_t Rows>
bool enter_fit() {
  const std::string workload = "fit 784-16-16-10, an epoch of " + std::to_string(Rows) + " rows";
  return bench::enter<Fit<Rows>>(workload, bench::ours) &&
         bench::enter<BareLoop<Rows>>(workload, "constgrad, bare loop");
}

template <std::size_t Rows>
bool enter_predict() {
  const std::string workload = "predict 784-16-16-10, " + std::to_string(Rows) + " rows";
  return bench::enter<Predict<Rows, Predicting::in_batches>>(workload, bench::ours) &&
         bench::enter<Predict<Rows, Predicting::on_threads>>(workload, "constgrad, Threads(2)") &&
         bench::enter<Predict<Rows, Predicting::row_by_row>>(workload, "constgrad, row by row");
}

const bool entered =
    enter_fit<1600>() && enter_fit<60000>() && enter_predict<1000>() && enter_predict<10000>() && enter_large_batch();

}  // namespace
