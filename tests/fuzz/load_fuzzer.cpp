// A libFuzzer target for the safetensors reader. docs/weights.md has the command.
#include <constgrad/constgrad.hpp>
#include <constgrad/io/safetensors.hpp>
#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace cg = constgrad;
  for (const cg::LoadOptions& options :
       {cg::LoadOptions{},
        cg::LoadOptions{
            .rename = {{"h", "0"}}, .transpose = {"2"}, .partial = true, .tied = {{"2.weight", "0.weight"}}}}) {
    cg::MLP<3, 3, 3> net;
    try {
      cg::load(net, std::as_bytes(std::span(data, size)), options);
    } catch (const cg::FileError&) {
      if (cg::gradient_norm(net) != 0) std::abort();  // A refused file must leave the zeros alone.
    }
  }
  return 0;
}
