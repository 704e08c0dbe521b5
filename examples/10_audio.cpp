// An audio effect: the LSTM that 10_audio.py trained, run on a sound file in blocks as a plug-in would.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <chrono>
#include <constgrad/constgrad.hpp>
#include <constgrad/io/safetensors.hpp>
#include <cstdio>
#include <sndfile.hh>
#include <vector>

#include "common/program.hpp"

namespace cg = constgrad;

constexpr std::size_t block = 64;

struct Effect : cg::Module<Effect> {
  BOOST_HANA_DEFINE_STRUCT(Effect, (cg::LSTM<1, 40>, lstm), (cg::Linear<40, 1>, head));
  using State = cg::LSTM<1, 40>::State<>;

  [[nodiscard]] constexpr auto forward(auto x, auto state) const {
    const auto [hidden, next] = lstm(x, state);
    return std::tuple{head(hidden), next};
  }
};

/// All channels share the weights, and each has its own state.
void process(const Effect& effect, std::vector<Effect::State>& states, std::vector<float>& interleaved) {
  for (std::size_t channel = 0; channel < states.size(); ++channel) {
    cg::Tensor<float, block, 1> samples;
    for (std::size_t i = 0; i < block; ++i) samples[i] = interleaved[(i * states.size()) + channel];
    std::tie(samples, states[channel]) = effect(samples, states[channel]);
    for (std::size_t i = 0; i < block; ++i) interleaved[(i * states.size()) + channel] = samples[i];
  }
}

int main(int argc, char** argv) {
  CLI::App app{"Applies a learned effect to a sound file."};
  std::string weights;
  std::string from;
  std::string to;
  app.add_option("weights", weights, "The file that 10_audio.py wrote")->required();
  app.add_option("input", from, "A sound file with any number of channels")->required()->check(CLI::ExistingFile);
  app.add_option("output", to, "The WAV file to write")->required();
  return example::run(app, argc, argv, [&] {
    Effect effect;
    cg::load(effect, weights);
    SndfileHandle input(from);
    if (input.error() != 0) throw std::runtime_error(from + ": " + input.strError());
    if (input.frames() == 0) throw std::runtime_error(from + ": it has no sound");
    if (std::filesystem::exists(to) && std::filesystem::equivalent(from, to))
      throw std::runtime_error(to + ": the output would overwrite the input");
    SndfileHandle output(to, SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_FLOAT, input.channels(), input.samplerate());
    if (output.error() != 0) throw std::runtime_error(to + ": " + output.strError());

    std::vector<Effect::State> states(static_cast<std::size_t>(input.channels()));
    std::vector<float> frames(block * states.size());
    double total = 0;
    double slowest = 0;
    for (sf_count_t count = 0; (count = input.readf(frames.data(), block)) > 0;) {
      const auto start = std::chrono::steady_clock::now();
      process(effect, states, frames);
      const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
      total += seconds;
      slowest = std::max(slowest, seconds);
      if (output.writef(frames.data(), count) != count) throw std::runtime_error(to + ": " + output.strError());
    }
    const double rate = input.samplerate();
    std::printf("%.0f times real time; the slowest block took %.0f of its %.0f microseconds\n",
                static_cast<double>(input.frames()) / rate / total, 1e6 * slowest, 1e6 * block / rate);
  });
}
