// Trains the 13,002-parameter network on Fashion-MNIST, or on any folder of files in MNIST's format.
#include <CLI/CLI.hpp>
#include <constgrad/constgrad.hpp>
#include <constgrad/train/fit.hpp>
#include <constgrad/train/predict.hpp>
#include <cstdio>

#include "common/idx.hpp"
#include "common/program.hpp"

namespace cg = constgrad;

using Net = cg::MLP<784, 16, 16, 10>;
static_assert(cg::parameter_count<Net> == 13002);

constexpr std::size_t batch = 32;
constexpr auto loss = [](const auto& net, auto x, auto y) { return cg::cross_entropy(net(x), y); };

double accuracy(const Net& net, const example::Images& images) {
  const std::vector<float> scores = cg::predict(net, cg::rows<784>(images.pixels));
  double right = 0;
  for (std::size_t i = 0; i < images.labels.size(); ++i)
    right += cg::argmax(cg::view<10>(&scores[10 * i])) == images.labels[i] ? 1 : 0;
  return right / static_cast<double>(images.labels.size());
}

int main(int argc, char** argv) {
  CLI::App app{"Trains a 784-16-16-10 network on 28 x 28 images of ten classes."};
  std::string folder = "/usr/share/datasets/fashion-mnist";
  std::string weights;
  cg::FitOptions options{.progress = stdout};
  app.add_option("folder", folder, "Holds train-images-idx3-ubyte.gz and the three other files")->capture_default_str();
  app.add_option("--epochs", options.epochs)->check(CLI::Range(1, 100000))->capture_default_str();
  app.add_option("--seed", options.seed);
  app.add_option("--checkpoint", options.checkpoint, "Save after each epoch, and resume from this file");
  app.add_option("--save", weights, "Write the trained weights as safetensors");
  return example::run(app, argc, argv, [&] {
    const example::Images training = example::read_images(folder, "train");
    const example::Images test = example::read_images(folder, "t10k");

    Net net;
    cg::initialize(net, options.seed);
    cg::Adam optimizer{net, {.learning_rate = 3e-3F}};
    const cg::Dataset data{cg::rows<784>(training.pixels), cg::rows<>(training.labels)};
    options.schedule = cg::schedule::Cosine{options.epochs * ((data.size() + batch - 1) / batch)};
    double seconds = 0;
    for (const cg::Epoch& epoch : cg::fit<batch>(loss, net, optimizer, data, options).epochs) seconds += epoch.seconds;

    if (!weights.empty()) cg::save(net, weights);
    std::printf("trained in %.2f s\ntest accuracy %.1f%%\n", seconds, 100 * accuracy(net, test));
  });
}
