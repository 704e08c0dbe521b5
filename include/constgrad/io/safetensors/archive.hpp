// The tensors behind a path: those of one file, or of all the shards that a Hugging Face index lists.
#pragma once

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <system_error>

#include "constgrad/io/safetensors/header.hpp"
#include "constgrad/io/safetensors/reader.hpp"
#include "constgrad/io/safetensors/source.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

class Archive {
 public:
  explicit Archive(const std::filesystem::path& path) : path_(locate(path)) {
    Source& first = sources_.emplace_back(path_);
    if (!path_.string().ends_with(index_suffix)) {
      header = safetensors::read_header(first);
      return;
    }
    for (const auto& [shard, names] : read_index(first)) add_shard(shard, names);
  }
  Archive(const Archive&) = delete;
  Archive& operator=(const Archive&) = delete;

  /// The file or the index.
  [[nodiscard]] const Source& source() const { return sources_.front(); }
  [[nodiscard]] std::filesystem::path folder() const { return path_.parent_path(); }

  Header header;

 private:
  static constexpr const char* index_suffix = ".index.json";

  /// As in `from_pretrained`, a folder stands for its model.safetensors, and a file that is absent for its index.
  static std::filesystem::path locate(const std::filesystem::path& path) {
    std::error_code error;
    const std::filesystem::path file = std::filesystem::is_directory(path, error) ? path / "model.safetensors" : path;
    for (const std::string& candidate : {file.string(), file.string() + index_suffix}) {
      if (std::filesystem::exists(candidate, error)) return candidate;
    }
    return path;
  }

  /// The names of the tensors in each shard.
  static std::map<std::string, std::set<std::string>> read_index(Source& index) {
    if (index.size() > 100'000'000) index.fail("the limit for an index is 100 MB");
    const nlohmann::json json = nlohmann::json::parse(index.read_text(0, index.size()), nullptr, false);
    if (!json.contains("weight_map") || !json["weight_map"].is_object())
      index.fail("this is not an index of shards, which is JSON with a \"weight_map\"");
    std::map<std::string, std::set<std::string>> shards;
    for (const auto& item : json["weight_map"].items()) {
      if (!item.value().is_string()) index.fail("tensor " + safetensors::in_quotes(item.key()) + " has no shard");
      shards[item.value().get<std::string>()].insert(item.key());
    }
    return shards;
  }

  /// This looks at the name only. A shard may be a symbolic link to elsewhere, as in Hugging Face's cache.
  static bool stays_inside(const std::string& shard) {
    const std::filesystem::path name = shard;
    return !shard.empty() && !name.has_root_path() && std::find(name.begin(), name.end(), "..") == name.end() &&
           std::none_of(shard.begin(), shard.end(), [](unsigned char letter) { return letter < ' '; });
  }

  void add_shard(const std::string& shard, const std::set<std::string>& names) {
    if (!stays_inside(shard))
      source().fail("the shard " + safetensors::in_quotes(shard) + " is not a file inside the index's folder");
    Source& file = sources_.emplace_back(folder() / shard);
    Header part = safetensors::read_header(file);
    safetensors::check_version(file, part);
    const auto fail = [&](const std::string& name, const char* cause) {
      file.fail("tensor " + safetensors::in_quotes(name) + cause + ". The index and the shard are not of one save");
    };
    for (const std::string& name : names) {
      if (!part.tensors.contains(name)) fail(name, " is not here, where the index puts it");
    }
    for (const auto& named : part.tensors) {
      if (!names.contains(named.first)) fail(named.first, " is here, where the index does not put it");
    }
    header.tensors.merge(part.tensors);
    header.metadata.merge(part.metadata);
  }

  std::filesystem::path path_;
  std::deque<Source> sources_;  // The header's entries point to these.
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
