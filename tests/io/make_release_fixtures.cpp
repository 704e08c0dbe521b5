// Built with the headers of release 0.1.0, this wrote fixtures/release_0_1_0. Those files are never made again; a later
// release gets a folder of its own.
#include <constgrad/io/checkpoint.hpp>
#include <constgrad/io/export_header.hpp>
#include <filesystem>

#include "io/release_models.hpp"

int main(int argc, char** argv) {
  namespace cg = constgrad;
  if (argc != 2) return 2;
  const std::filesystem::path folder = argv[1];
  release::Results results;
  const auto save = [&](const auto& model, const std::string& name) {
    cg::save(model, folder / (name + ".safetensors"));
    results.merge(release::outputs_of(model));
  };
  save(release::filled<release::Layers>(), "layers");
  save(release::filled<release::Transformers>(), "transformers");
  save(release::filled<release::Doubles>(), "doubles");

  // These are not called .hpp, so that no formatter touches them.
  cg::export_header(release::filled<release::Layers>(), folder / "float_header.inc", "released_layers");
  const auto samples = release::sample<float, 16, 4>(2);
  const auto quantized = cg::quantize(release::filled<release::ForInt8>(), cg::rows<4>(samples));
  cg::export_header(quantized, folder / "int8_header.inc", "released_int8");
  results.merge(release::outputs_of(quantized));

  const auto train = [&](auto optimizer, const std::string& name) {
    auto net = release::filled<release::Trained>();
    release::take_steps(net, optimizer);
    cg::save_checkpoint(net, optimizer, cg::Random{7}, folder / (name + ".safetensors"));
    release::take_steps(net, optimizer);
    results[name] = release::weights_of(net);
  };
  train(cg::SGD<release::Trained>{{.learning_rate = 0.1F, .momentum = 0.9F, .weight_decay = 0.1F}}, "sgd");
  train(cg::Adam<release::Trained>{{.learning_rate = 0.1F, .beta1 = 0.8F, .max_gradient_norm = 0.5F}}, "adam");
  train(cg::AdamW<release::Trained>{{.learning_rate = 0.1F, .beta2 = 0.9F, .weight_decay = 0.2F}}, "adamw");

  auto net = release::filled<release::Trained>();
  const cg::History whole = release::fit(net, 100, {});
  for (const cg::Epoch& epoch : whole.epochs) results["fit losses"].push_back(epoch.loss);
  // The checkpoint is from two epochs after the best one, and two before the end.
  net = release::filled<release::Trained>();
  release::fit(net, whole.epochs.size() - 2, folder / "fit.safetensors");
  results["fit weights"] = release::weights_of(net);
  cg::write_atomically(folder / "results.json", nlohmann::json(results).dump() + "\n");
}
