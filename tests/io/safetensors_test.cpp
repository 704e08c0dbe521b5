#include <sys/resource.h>
#include <sys/wait.h>

#include <constgrad/io/checkpoint.hpp>
#include <constgrad/io/safetensors.hpp>
#include <csignal>
#include <numeric>

#include "io/stored.hpp"
#include "support/files.hpp"
#include "support/testing.hpp"

namespace {

using Net = cg::MLP<3, 3, 3>;

Net loaded(const std::string& name) {
  Net net;
  cg::load(net, from_pytorch(name));
  return net;
}

struct Attention {
  BOOST_HANA_DEFINE_STRUCT(Attention, (cg::Linear<2, 2>, output));
};

struct Wrapper {
  BOOST_HANA_DEFINE_STRUCT(Wrapper, (cg::Neuron<1>, module), (cg::Parameter<float>, bias),
                           (cg::Buffer<float, 2>, mask));
};

}  // namespace

TEST_CASE("what is saved loads again, bit for bit, from a path or from bytes") {
  using Wide = cg::MLP<70, 131, 2>;
  const ScratchFolder folder;
  const auto net = initialized<Wide>();
  cg::save(net, folder / "net.safetensors");
  Wide from_path;
  cg::load(from_path, folder / "net.safetensors");
  CHECK(numbers_of(from_path) == numbers_of(net));
  Wide::as<double> from_bytes;
  cg::load(from_bytes, bytes_of(read_file(folder / "net.safetensors")));
  CHECK(numbers_of(from_bytes) == numbers_of(net));
  CHECK(folder.file_count() == 1);
}

TEST_CASE("a matrix is transposed across the edges of its tiles") {
  const auto check = []<class T>(T /*type*/) {
    const auto x = random_tensor<T, 67, 83>(1);
    cg::Tensor<T, 83, 67> y;
    cg::safetensors::transpose(y.data(), x.data(), 67, 83);
    CHECK(y == cg::transpose(x));
  };
  check(0.0F), check(0.0);
}

TEST_CASE("files as PyTorch users save them") {
  const auto exact = numbers_of(loaded("f32.safetensors"));
  CHECK(gap(numbers_of(loaded("f16.safetensors")), exact) <= 0x1p-12);
  CHECK(gap(numbers_of(loaded("bf16.safetensors")), exact) <= 0x1p-9);
  CHECK(numbers_of(loaded("wrapped.safetensors")) == exact);
  const Net tied = loaded("tied.safetensors");
  CHECK(tied.layer<2>().weight.tensor() == loaded("f32.safetensors").layer<0>().weight.tensor());
  CHECK(tied.layer<0>().weight.tensor() == tied.layer<2>().weight.tensor());
  check_mentions(refusal(from_pytorch("zipped.pt")), {"zipped.pt", "PyTorch .pt file"});
  check_mentions(refusal(from_pytorch("pickled.pt")), {"PyTorch .pt file"});
  check_mentions(refusal(std::string("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n")),
                 {"Git LFS pointer"});
  check_mentions(refusal(std::string("<!DOCTYPE html><html></html>")), {"not a safetensors file"});
}

TEST_CASE("half precision has denormals, infinities and signs") {
  using cg::safetensors::Half;
  CHECK(static_cast<double>(Half{0x3c00}) == 1);
  CHECK(static_cast<double>(Half{0xfbff}) == -65504);
  CHECK(static_cast<double>(Half{0x0001}) == 0x1p-24);
  CHECK(static_cast<double>(Half{0x7c00}) == infinity);
  CHECK(std::isnan(static_cast<double>(Half{0x7e00})));
}

TEST_CASE("scalars, masks, empty bookkeeping and a member called module") {
  Wrapper model;
  const auto minus_infinity = static_cast<float>(-infinity);
  cg::load(model, bytes_of(file_of({{"module.weight", {1}, {2}},
                                    {"module.bias", {}, {3}},
                                    {"bias", {}, {4}},
                                    {"_orig_mod.mask", {2}, {0, minus_infinity}},
                                    {"h.attn.bias", {1, 1, 1, 1}, {1}},
                                    {"embeddings.position_ids", {0, 5}, {}},
                                    {"norm.num_batches_tracked", {}, {9}}})));
  CHECK(numbers_of(model) == std::vector<double>{2, 3, 4, 0, -infinity});
}

TEST_CASE("other names and layouts, and GPT-2's square matrices") {
  const std::string file =
      file_of({{"h.0.c_proj.weight", {2, 2}, {1, 2, 3, 4}}, {"h.0.c_proj.bias", {2}, {5, 6}}, {"head", {1}, {7}}});
  cg::LoadOptions options{.rename = {{"h.0", ""}, {"c_proj", "output"}}, .ignore = {"head"}};
  check_mentions(refusal<Attention>(file, options), {"h.0.c_proj.weight", "GPT-2", "LoadOptions::transpose"});
  Attention model;
  options.keep_layout = {"c_proj"};
  cg::load(model, bytes_of(file), options);
  CHECK(numbers_of(model) == std::vector<double>{1, 2, 3, 4, 5, 6});
  options.transpose = {"c_proj"};
  cg::load(model, bytes_of(file), options);
  CHECK(numbers_of(model) == std::vector<double>{1, 3, 2, 4, 5, 6});

  cg::Linear<8, 2> narrow;
  std::vector<float> counting(16);
  std::iota(counting.begin(), counting.end(), 0.0F);
  const std::string turned = file_of({{"weight", {8, 2}, counting}, {"bias", {2}, {0, 0}}});
  check_mentions(refusal<cg::Linear<8, 2>>(turned),
                 {"the model has [2, 8], the file [8, 2]", "LoadOptions::transpose"});
  cg::load(narrow, bytes_of(turned), {.transpose = {"weight"}});
  CHECK(narrow.weight(1, 3) == 7);
}

TEST_CASE("all that does not fit is listed at once, and partial loading is explicit") {
  const std::vector<float> three(3, 1);
  check_mentions(
      refusal(file_of({{"0.weight", {3, 1}, three}, {"0.bias", {3}, three}, {"4.bias", {3}, three}})),
      {R"(misshapen "0.weight": the model has [3, 3], the file [3, 1])", R"(missing "2.weight": the model has [3, 3])",
       R"(missing "2.bias")", R"(unexpected "4.bias": the file has [3])"});
  Net net;
  const cg::LoadReport report =
      cg::load(net, bytes_of(file_of({{"0.bias", {3}, three}, {"4.bias", {3}, three}})), {.partial = true});
  CHECK(net.layer<0>().bias(2) == 1);
  CHECK(report.missing == std::vector<std::string>{"0.weight", "2.weight", "2.bias"});
  CHECK(report.unexpected == std::vector<std::string>{"4.bias"});
  check_mentions(refusal(file_of({{"other", {3}, three}}), {.partial = true}), {"no name in the file"});
  check_mentions(refusal(file_of({{"module.0.bias", {3}, three}, {"_orig_mod.0.bias", {3}, three}}), {.partial = true}),
                 {"both"});
}

TEST_CASE("numbers that are not finite are neither loaded nor saved") {
  const std::vector<float> nine(9, 1);
  check_mentions(refusal(file_of({{"0.weight", {3, 3}, nine}, {"2.bias", {3}, {1, static_cast<float>(infinity), 1}}}),
                         {.partial = true}),
                 {R"("2.bias" has numbers that are not finite)"});
  const ScratchFolder folder;
  auto wide = initialized<Net::as<double>>();
  wide.layer<2>().weight(1, 1) = 1e300;
  cg::save(wide, folder / "net");
  check_mentions(refusal(folder / "net"), {"2.weight", "not finite in F32"});
  const std::string before = read_file(folder / "net");
  wide.layer<0>().weight(0, 0) = not_a_number;
  check_mentions(error_of([&] { cg::save(wide, folder / "net"); }), {"not saved", "0.weight"});
  CHECK(read_file(folder / "net") == before);
}

TEST_CASE("a file of ours remembers its activations") {
  const ScratchFolder folder;
  cg::save(Net::with<cg::Tanh>{}, folder / "net");
  check_mentions(refusal(folder / "net"), {R"(activation or setting at "1": the model has "relu", the file "tanh")"});
  check_mentions(refusal<Net::with<cg::Tanh, cg::Sigmoid>>(folder / "net"),
                 {R"(the model has "sigmoid", the file none)"});
  cg::save(cg::Layer<2, 2, cg::Tanh>{}, folder / "layer");
  check_mentions(refusal<cg::Linear<2, 2>>(folder / "layer"), {"tanh"});
}

TEST_CASE("absent, empty and cut files") {
  const ScratchFolder folder;
  check_mentions(refusal(folder / "absent"), {"absent", "No such file"});
  check_mentions(refusal(folder.path()), {"directory"});
  check_mentions(refusal(std::string()), {"empty"});
  const std::string whole = read_file(from_pytorch("f32.safetensors"));
  for (std::size_t size = 1; size < whole.size(); ++size) check_mentions(refusal(whole.substr(0, size)), {"cut short"});
  check_mentions(refusal(whole + "xy"), {"2 trailing bytes"});
}

TEST_CASE("headers that lie") {
  const auto entry = [](const std::string& name, const std::string& shape, const std::string& offsets) {
    return "\"" + name + R"(":{"dtype":"F32","shape":)" + shape + R"(,"data_offsets":)" + offsets + "}";
  };
  const std::string first = "{" + entry("a", "[1]", "[0,4]") + ",";
  const std::vector<std::pair<std::string, std::string>> cases{
      {first + entry("b", "[1]", "[8,12]") + "}", "hole"},
      {first + entry("b", "[2]", "[2,10]") + "}", "overlaps"},
      {first + entry("a", "[1]", "[4,8]") + "}", "twice"},
      {first + entry("b", "[4294967296,4294967296]", "[4,4]") + "}", "overflows"},
      {first + entry("b", "[1000000000000]", "[4,4000000000004]") + "}", "cut short"},
      {first + entry("b", "[3]", "[4,8]") + "}", "needs 12 bytes"},
      {first + entry("b", "[-1]", "[4,8]") + "}", "no valid shape"},
      {first + entry("b", "[1]", "[8,4]") + "}", "no valid data_offsets"},
      {R"({"a":{"dtype":"F7","shape":[],"data_offsets":[0,1]}})", "unknown dtype"},
      {R"({"a":3})", "not an object"},
      {R"({"__metadata__":{"a":1}})", "not valid"},
      {R"({"a":)", "not valid"},
      {"[]", "not a JSON object"},
      {R"({"a":{"shape":)" + std::string(100000, '['), "malformed"}};
  for (const auto& [header, cause] : cases) check_mentions(refusal(file_of(header, std::string(12, '\0'))), {cause});
  check_mentions(refusal(std::string("\xff\xff\xff\xff\xff\xff\xff\x7f{}")), {"limit is 100 MB"});
  check_mentions(refusal(file_of(R"({"__metadata__":{"constgrad.format":"2"}})", "")), {"format version 2"});
  check_mentions(
      refusal(file_of(R"({"0.bias":{"dtype":"I8","shape":[3],"data_offsets":[0,3]}})", "abc"), {.partial = true}),
      {"dtype I8"});
}

TEST_CASE("a mutated file loads whole, or is refused and changes nothing") {
  const std::string original = read_file(from_pytorch("tied.safetensors"));
  const auto fresh = initialized<Net>();
  cg::Random random{11};
  int accepted = 0;
  int faults = 0;
  for (int turn = 0; turn < 4000; ++turn) {
    std::string file = original;
    for (auto edits = 1 + random.below(3); edits > 0; --edits) {
      const std::size_t at = random.below(file.size());
      const auto kind = random.below(8);
      if (kind == 0) file.erase(at, random.below(4));
      if (kind > 0) file[at] = kind < 4 ? static_cast<char>(random.next()) : original[random.below(original.size())];
    }
    Net net = fresh;
    try {
      cg::load(net, bytes_of(file));
      ++accepted;
      for (const double number : numbers_of(net)) faults += std::isfinite(number) ? 0 : 1;
    } catch (const cg::FileError&) {
      faults += numbers_of(net) == numbers_of(fresh) ? 0 : 1;
    }
  }
  CHECK(faults == 0);
  CHECK((accepted > 100 && accepted < 3900));
}

TEST_CASE("a full disk or a kill during a save leaves the previous file whole") {
  const ScratchFolder folder;
  cg::save(initialized<Net>(1), folder / "net");
  const std::string before = read_file(folder / "net");
  for (const bool killed : {false, true}) {
    const pid_t child = fork();
    if (child == 0) {
      // Past this size a write fails, or with the default handler the process is killed.
      const rlimit size{before.size() - 10, before.size() - 10};
      const rlimit no_core{0, 0};
      setrlimit(RLIMIT_CORE, &no_core);
      setrlimit(RLIMIT_FSIZE, &size);
      std::signal(SIGXFSZ, killed ? SIG_DFL : SIG_IGN);
      _exit(error_of([&] { cg::save(initialized<Net>(2), folder / "net"); }).find("cannot write") == std::string::npos
                ? 0
                : 7);
    }
    int status = 0;
    waitpid(child, &status, 0);
    CHECK((killed ? WIFSIGNALED(status) : WEXITSTATUS(status) == 7));
    CHECK(read_file(folder / "net") == before);
    CHECK(folder.file_count() == (killed ? 2 : 1));
  }
  cg::save(initialized<Net>(2), folder / "net");
  CHECK(read_file(folder / "net") != before);
  CHECK(folder.file_count() == 1);
}

TEST_CASE("saving keeps a file's permissions and links, and says why it cannot") {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  cg::save(Net{}, folder / "net");
  fs::permissions(folder / "net", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("net", folder / "link");
  cg::save(initialized<Net>(), folder / "link");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(folder / "net").permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  check_mentions(error_of([&] { cg::save(Net{}, folder / "absent/net"); }), {"absent/net", "No such file"});
  check_mentions(error_of([&] { cg::save(Net{}, folder.path()); }), {"not a regular file"});
}

namespace {

/// The run whose state after five steps is in checkpoint_v1.safetensors.
struct Run {
  using Model =
      cg::Sequential<cg::Frozen<cg::Linear<3, 9>>, cg::Tanh, cg::Linear<9, 9>, cg::Dropout<20>, cg::Linear<9, 1>>;
  Model net = initialized<Model>();
  cg::AdamW<Model> optimizer{{.learning_rate = 0.01F}};
  cg::Random random{5};

  void train(int steps) {
    constexpr auto loss = [](const auto& model, auto x, auto key) { return cg::mean(cg::square(model(x, key) - 1)); };
    for (int i = 0; i < steps; ++i) {
      const auto x = random_tensor<float, 4, 3>(random.next());
      cg::train_step(loss, net, optimizer, x, cg::dropout_key(random));
      optimizer.options.learning_rate *= 0.9F;
    }
  }
};

}  // namespace

TEST_CASE("a resumed run equals an unbroken one, bit for bit") {
  const ScratchFolder folder;
  Run unbroken;
  unbroken.train(5);
  cg::save_checkpoint(unbroken.net, unbroken.optimizer, unbroken.random, folder / "run");
  Run resumed{{}, cg::AdamW<Run::Model>(), {}};
  cg::load_checkpoint(resumed.net, resumed.optimizer, resumed.random, folder / "run");
  Run::Model weights;
  cg::load(weights, folder / "run");
  CHECK(numbers_of(weights) == numbers_of(unbroken.net));
  unbroken.train(5);
  resumed.train(5);
  CHECK(numbers_of(resumed.net) == numbers_of(unbroken.net));
  CHECK(resumed.optimizer.steps() == 10);

  cg::SGD<Run::Model> other;
  check_mentions(error_of([&] { cg::load_checkpoint(weights, other, resumed.random, folder / "run"); }),
                 {R"("AdamW", not of SGD)"});
  cg::save(weights, folder / "weights");
  check_mentions(error_of([&] { cg::load_checkpoint(weights, other, resumed.random, folder / "weights"); }),
                 {"weights only"});
}

TEST_CASE("a checkpoint of format version 1 opens whole") {
  Run fresh;
  fresh.train(5);
  Run stored{{}, cg::AdamW<Run::Model>(), {}};
  cg::load_checkpoint(stored.net, stored.optimizer, stored.random, CONSTGRAD_FIXTURES "/checkpoint_v1.safetensors");
  CHECK(stored.random == fresh.random);
  CHECK(stored.optimizer.steps() == 5);
  // The moments and options show in the steps that follow. Version 0.1.0 took the same three, and saved its weights.
  constexpr auto loss = [](const auto& model, auto x) { return cg::mean(cg::square(model(x) - 1)); };
  for (int i = 0; i < 3; ++i)
    cg::train_step(loss, stored.net, stored.optimizer, random_tensor<float, 4, 3>(stored.random.next()));
  cg::load(fresh.net, CONSTGRAD_FIXTURES "/checkpoint_v1_continued.safetensors");
  CHECK(gap(numbers_of(stored.net), numbers_of(fresh.net)) < 1e-5);
}

TEST_CASE("a file of ours with another epsilon is refused") {
  const ScratchFolder folder;
  cg::save(cg::LayerNorm<2, float, -12>{}, folder / "norm");
  cg::LayerNorm<2> norm;
  check_mentions(error_of([&] { cg::load(norm, folder / "norm"); }), {"epsilon_digits", "12"});
}
