// Files of other libraries: shards, tied weights, unknown types and other layouts.
#include <constgrad/io/safetensors.hpp>

#include "io/stored.hpp"
#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;
using Square = cg::LinearNoBias<2, 2>;

struct Tiny {
  BOOST_HANA_DEFINE_STRUCT(Tiny, (cg::Embedding<3, 2>, wte), (cg::LinearNoBias<2, 3>, lm_head));
};

const Stored table{"wte.weight", {3, 2}, {1, 2, 3, 4, 5, 6}};
const Stored head{"lm_head.weight", {3, 2}, {7, 8, 9, 10, 11, 12}};

void write_index(const ScratchFolder& folder, const std::string& table_shard, const std::string& head_shard) {
  const nlohmann::json shards{{table.name, table_shard}, {head.name, head_shard}};
  write_file(folder / "model.safetensors.index.json", nlohmann::json{{"weight_map", shards}}.dump());
}

std::string square_called(const std::string& name) { return file_of({{name, {2, 2}, {1, 3, 2, 4}}}); }

}  // namespace

TEST_CASE("a sharded, tied GPT-2 from save_pretrained gives the scores of transformers") {
  const fs::path folder = CONSTGRAD_FIXTURES "/hugging_face";
  const cg::LoadOptions names{.rename = {{"transformer", ""},
                                         {"h", "transformer.layers"},
                                         {"ln_f", "transformer.norm"},
                                         {"attn.c_attn.weight", "self_attn.in_proj_weight"},
                                         {"attn.c_attn.bias", "self_attn.in_proj_bias"},
                                         {"attn.c_proj", "self_attn.out_proj"},
                                         {"mlp.c_fc", "linear1"},
                                         {"mlp.c_proj", "linear2"},
                                         {"ln_1", "norm1"},
                                         {"ln_2", "norm2"}},
                              .transpose = {"c_attn", "c_proj", "c_fc"}};
  const auto expected = nlohmann::json::parse(read_file(folder / "scores.json")).get<std::vector<double>>();
  for (const fs::path& path : {folder, folder / "model.safetensors", folder / "model.safetensors.index.json"}) {
    cg::GPT<5, 3, 4, 2, 1> model;
    const cg::LoadReport report = cg::load(model, path, names);
    CHECK(report.tied == Names{"lm_head.weight"});
    CHECK(report.unused_patterns.empty());
    CHECK(gap(model(cg::Tensor<int, 3>{4, 0, 2}), expected) < 1e-5);
  }
}

TEST_CASE("shards load together or not at all, and only from the index's folder") {
  const ScratchFolder folder;
  const ScratchFolder elsewhere;
  write_file(folder / "a", file_of({table}));
  write_file(elsewhere / "b", file_of({head}));
  write_index(folder, "a", "b");
  check_mentions(refusal<Tiny>(folder.path()), {"/b", "No such file"});
  fs::create_symlink(elsewhere / "b", folder / "b");
  Tiny model;
  cg::load(model, folder.path());
  CHECK(numbers_of(model) == std::vector<double>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});

  const std::string sideways = "../" + elsewhere.path().filename().string() + "/b";
  for (const std::string& name : {sideways, (elsewhere / "b").string(), std::string(), std::string("b\0c", 3)}) {
    write_index(folder, "a", name);
    check_mentions(refusal<Tiny>(folder.path()), {"index.json", "not a file inside"});
  }
  write_index(folder, "b", "a");
  check_mentions(refusal<Tiny>(folder.path()), {"lm_head.weight", "is not here"});
  write_index(folder, "a", "c");
  write_file(folder / "c", file_of({head, table}));
  check_mentions(refusal<Tiny>(folder.path()), {"wte.weight", "not of one save"});
  write_file(folder / "c", file_of({{head.name, head.shape, {1, 2, 3, 4, 5, static_cast<float>(infinity)}}}));
  check_mentions(refusal<Tiny>(folder.path()), {"lm_head.weight", "not finite"});
  for (const char* text : {"", "[]", R"({"weight_map":3})", R"({"weight_map":{"a":3}})"}) {
    write_file(folder / "model.safetensors.index.json", text);
    check_mentions(refusal<Tiny>(folder.path()), {"constgrad: ", "shard"});
  }
}

TEST_CASE("weights are tied when the configuration or the caller says so, and never by a guess") {
  const ScratchFolder folder;
  write_file(folder / "model.safetensors", file_of({table}));
  const std::vector<double> twice{1, 2, 3, 4, 5, 6, 1, 2, 3, 4, 5, 6};
  check_mentions(refusal<Tiny>(folder.path()), {R"(missing "lm_head.weight")", "wte.weight", "LoadOptions::tied"});
  Tiny told;
  CHECK(cg::load(told, folder.path(), {.tied = {{"lm_head.weight", "wte.weight"}}}).tied == Names{"lm_head.weight"});
  CHECK(numbers_of(told) == twice);

  for (const char* text : {R"({"model_type":"gpt2","tie_word_embeddings":false})", R"({"rate":1})", "{",
                           R"({"model_type":"x","transformers_version":"5.1.0"})"}) {
    write_file(folder / "config.json", text);
    check_mentions(refusal<Tiny>(folder.path()), {"missing"});
  }
  for (const char* text : {R"({"model_type":"gpt2","transformers_version":"4.40.0"})",
                           R"({"model_type":"gpt2","tie_word_embeddings":true})"}) {
    write_file(folder / "config.json", text);
    Tiny model;
    cg::load(model, folder.path());
    CHECK(numbers_of(model) == twice);
  }
  Tiny model;
  CHECK(cg::load(model, folder.path(), {.ignore = {"lm_head"}, .partial = true}).missing == Names{"lm_head.weight"});
  write_file(folder / "model.safetensors", file_of({table, head}));
  CHECK(cg::load(model, folder.path()).tied.empty());
  CHECK(model.lm_head.weight(0, 0) == 7);
}

TEST_CASE("a tensor of an unknown type is skipped, unless the model needs it") {
  const std::string file =
      file_of({{"scales", {4}, {0}, "F8_E8M0"}, {"weight", {2, 2}, {1, 2, 3, 4}}, {"blocks", {2, 4}, {0}, "F4"}});
  Square net;
  cg::load(net, bytes_of(file), {.ignore = {"scales", "blocks"}});
  CHECK(numbers_of(net) == std::vector<double>{1, 2, 3, 4});
  CHECK(cg::load(net, bytes_of(file), {.partial = true}).unexpected == Names{"blocks", "scales"});
  check_mentions(refusal<Square>(file), {R"(unexpected "scales")"});
  check_mentions(refusal<Square>(file_of({{"weight", {2, 2}, {0}, "F8_E8M0"}})), {R"(unknown dtype "F8_E8M0")"});
}

TEST_CASE("a square matrix under another library's name needs its layout named") {
  for (const std::string name : {"kernel", "dense.kernel", "lstm/recurrent_kernel:0", "onnx::MatMul_26", "linear/w",
                                 "layers/dense/vars/0", "linear_0.w_0", "dense/weights"}) {
    const std::string file = square_called(name);
    check_mentions(refusal<Square>(file, {.rename = {{name, "weight"}}}), {name, "square", "LoadOptions::transpose"});
    Square net;
    cg::load(net, bytes_of(file), {.rename = {{name, "weight"}}, .transpose = {name}});
    CHECK(net.weight(0, 1) == 2);
    cg::load(net, bytes_of(file), {.rename = {{name, "weight"}}, .keep_layout = {name}});
    CHECK(net.weight(0, 1) == 3);
  }
  for (const std::string name : {"fc.weight", "in_proj_weight", "embedding"}) {
    Square net;
    cg::load(net, bytes_of(square_called(name)), {.rename = {{name, "weight"}}});
    CHECK(net.weight(0, 1) == 3);
  }
  check_mentions(refusal<cg::Conv1d<1, 2, 2>>(file_of({{"kernel", {2, 1, 2}, {1, 2, 3, 4}}, {"bias", {2}, {0, 0}}}),
                                              {.rename = {{"kernel", "weight"}}}),
                 {"axes reversed"});
}

TEST_CASE("a pattern without a match is reported, and refused where it lets a wrong load pass") {
  const std::string file = square_called("fc1.weight");
  Square net;
  cg::LoadOptions options{.rename = {{"fc1", ""}, {"fc2", ""}}, .ignore = {"pooler"}};
  CHECK(cg::load(net, bytes_of(file), options).unused_patterns == Names{"fc2", "pooler"});
  options.transpose = {"fc"};
  check_mentions(refusal<Square>(file, options), {R"("fc" in LoadOptions::transpose matches nothing)", "fc1.weight"});
  check_mentions(refusal<Square>(file, {.rename = {{"fc", ""}}}), {"missing", R"("fc" in LoadOptions::rename)"});
  check_mentions(refusal<Tiny>(file_of({table, {"out.weight", head.shape, head.numbers}}),
                               {.rename = {{"out", "lm_head"}}, .ignore = {"lm_head"}, .partial = true}),
                 {"LoadOptions::ignore", "Use the file's name"});

  // The layout in a file of ours is certain.
  const ScratchFolder folder;
  cg::save(net, folder / "net");
  CHECK(cg::load(net, folder / "net", {.transpose = {"fc"}, .partial = true}).unused_patterns == Names{"fc"});
}
