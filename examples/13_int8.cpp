// Quantizes the weights that 04_images.cpp saves, and compares accuracy, size and speed with float.
#include <CLI/CLI.hpp>
#include <chrono>
#include <constgrad/constgrad.hpp>
#include <constgrad/int8/quantize.hpp>
#include <constgrad/io/export_header.hpp>
#include <constgrad/io/safetensors.hpp>
#include <cstdio>

#include "common/idx.hpp"
#include "common/program.hpp"

namespace cg = constgrad;

using Net = cg::MLP<784, 16, 16, 10>;

/// Times `scores(image number)` on the first hundred images, which stay in the cache, and scores it on all.
void report(const char* name, std::size_t bytes, const example::Images& test, auto scores) {
  std::size_t right = 0;
  const auto check = [&](std::size_t i) { right += cg::argmax(scores(i)) == test.labels[i] ? 1 : 0; };
  constexpr std::size_t calls = 200000;
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < calls; ++i) check(i % std::min<std::size_t>(100, test.labels.size()));
  const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
  const volatile std::size_t kept = std::exchange(right, 0);
  static_cast<void>(kept);
  for (std::size_t i = 0; i < test.labels.size(); ++i) check(i);
  std::printf("%-18s %.2f%%  %6zu bytes  %4.0f ns an image\n", name,
              100.0 * static_cast<double>(right) / static_cast<double>(test.labels.size()), bytes,
              time.count() / calls);
}

int main(int argc, char** argv) {
  CLI::App app{"Quantizes a 784-16-16-10 network to 8 bits."};
  std::string weights;
  std::string folder = "/usr/share/datasets/fashion-mnist";
  std::string header;
  app.add_option("weights", weights, "From: ./dev run images --save FILE")->required();
  app.add_option("folder", folder, "Holds the images")->capture_default_str();
  app.add_option("--header", header, "Write the quantized network as a C++ header");
  return example::run(app, argc, argv, [&] {
    Net net;
    cg::load(net, weights);
    const example::Images training = example::read_images(folder, "train");
    const example::Images test = example::read_images(folder, "t10k");
    const auto small =
        cg::quantize(net, std::span(training.pixels).first(std::min<std::size_t>(1000, training.labels.size()) * 784));
    if (!header.empty()) cg::export_header(small, header, "classifier");

    std::vector<std::uint8_t> bytes;
    bytes.reserve(test.pixels.size());
    for (const float pixel : test.pixels)
      bytes.push_back(
          static_cast<std::uint8_t>(std::clamp(std::lround(pixel / small.input.scale) + small.input.zero, 0L, 255L)));
    report("float", sizeof net, test, [&](std::size_t i) { return net(cg::view<784>(&test.pixels[784 * i])); });
    report("int8, from floats", sizeof small, test,
           [&](std::size_t i) { return small(cg::view<784>(&test.pixels[784 * i])); });
    report("int8, from bytes", sizeof small, test,
           [&](std::size_t i) { return small.integers(cg::view<784>(&std::as_const(bytes)[784 * i])); });
  });
}
