// Reads and validates the header: eight bytes of length, then JSON that places each tensor in the rest of the file.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <tuple>
#include <vector>

#include "constgrad/io/safetensors/dtype.hpp"
#include "constgrad/io/safetensors/source.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

using Metadata = std::map<std::string, std::string>;
using Extents = std::vector<std::uint64_t>;

struct Entry {
  std::string dtype_name;
  const DType* dtype = nullptr;  // Null for an unknown name. Such a tensor can only be skipped.
  Extents shape;
  std::uint64_t begin = 0;  // From the start of the data.
  std::uint64_t end = 0;
  Source* source = nullptr;
  std::uint64_t position = 0;  // Of `begin` in the source.
};

struct Header {
  std::map<std::string, Entry> tensors;
  Metadata metadata;
};

/// Text from a file, made fit for a message: in quotes, short, and without control characters.
inline std::string in_quotes(const std::string& text) {
  constexpr std::size_t longest = 200;
  return nlohmann::json(text.size() > longest ? text.substr(0, longest) + "..." : text)
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// Returns the length of the JSON, after naming the kinds of file that are passed by mistake.
inline std::uint64_t read_header_length(Source& source) {
  constexpr std::uint64_t longest = 100'000'000;
  if (source.size() == 0) source.fail("the file is empty");
  const std::string start = source.read_text(0, std::min<std::uint64_t>(source.size(), 32));
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), std::min(start.size(), sizeof length));
  if (start.size() < 8 || length > longest || length > source.size() - 8) {
    if (start.starts_with("PK\3\4") || start.starts_with("\x80\2\x8a")) {
      source.fail("this is a PyTorch .pt file, not safetensors. Save the state_dict with safetensors.torch.save_file");
    }
    if (start.starts_with("version https://git-lfs"))
      source.fail("this is a Git LFS pointer, not the weights. Run git lfs pull");
    if (start.size() > 8 && start[8] != '{') source.fail("this is not a safetensors file");
    if (length > longest)
      source.fail("the header claims " + std::to_string(length) + " bytes, and the limit is 100 MB");
    source.fail("the file is cut short: its " + std::to_string(source.size()) + " bytes end inside the header");
  }
  return length;
}

inline Entry parse_entry(const Source& source, const std::string& name, const nlohmann::json& json) {
  const auto fail = [&](const std::string& cause) {
    source.fail("tensor " + safetensors::in_quotes(name) + " " + cause);
  };
  const auto counts = [&](const char* key) {
    const auto list = json.find(key);
    if (list == json.end() || !list->is_array() ||
        !std::all_of(list->begin(), list->end(), [](const auto& item) { return item.is_number_unsigned(); })) {
      fail(std::string("has no valid ") + key);
    }
    return list->get<std::vector<std::uint64_t>>();
  };
  const std::string type = json.value("dtype", "");
  const auto* const dtype =
      std::find_if(dtypes.begin(), dtypes.end(), [&](const DType& known) { return known.name == type; });
  if (type.empty()) fail("has no dtype");
  const std::vector<std::uint64_t> offsets = counts("data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) fail("has no valid data_offsets");
  Entry entry{type, nullptr, counts("shape"), offsets[0], offsets[1]};
  if (dtype == dtypes.end()) return entry;
  entry.dtype = dtype;
  std::uint64_t bytes = dtype->bytes;
  for (const std::uint64_t size : entry.shape) {
    if (size != 0 && bytes > std::numeric_limits<std::uint64_t>::max() / size) fail("has a size that overflows");
    bytes *= size;
  }
  if (bytes != entry.end - entry.begin) {
    fail("needs " + std::to_string(bytes) + " bytes for its shape, and has " + std::to_string(entry.end - entry.begin));
  }
  return entry;
}

/// Takes each entry as it ends, so that duplicates show and a hostile header never grows into a large tree.
inline void parse_entries(const Source& source, const std::string& text, Header& header) {
  using Event = nlohmann::json::parse_event_t;
  constexpr std::size_t most_items = 256;
  std::string name;
  std::size_t items = 0;
  const auto take = [&](int depth, Event event, nlohmann::json& json) {
    const bool metadata = name == "__metadata__";
    if (depth == 0 && (event == Event::array_start || event == Event::value))
      source.fail("the header is not a JSON object");
    if (depth > 3 || (depth == 3 && metadata) || (!metadata && ++items > most_items))
      source.fail("the header's entry " + safetensors::in_quotes(name) + " is malformed");
    if (depth != 1 || event == Event::object_start) return true;
    if (event == Event::key) {
      name = json.get<std::string>();
      items = 0;
      return true;
    }
    if (metadata && json.is_null()) return false;
    if (event != Event::object_end)
      source.fail("the header's entry " + safetensors::in_quotes(name) + " is not an object");
    if (metadata) {
      header.metadata = json.get<Metadata>();
    } else if (!header.tensors.emplace(name, safetensors::parse_entry(source, name, json)).second) {
      source.fail("tensor " + safetensors::in_quotes(name) + " is listed twice");
    }
    return false;
  };
  try {
    std::ignore = nlohmann::json::parse(text, take);
  } catch (const nlohmann::json::exception& error) {
    source.fail("the header is not valid: " + safetensors::in_quotes(error.what()));
  }
}

/// The tensors must tile the `present` bytes of data exactly.
inline void check_coverage(const Source& source, const Header& header, std::uint64_t present) {
  std::vector<std::tuple<std::uint64_t, std::uint64_t, const std::string*>> ranges;
  ranges.reserve(header.tensors.size());
  std::string doubt;
  for (const auto& [name, entry] : header.tensors) {
    ranges.emplace_back(entry.begin, entry.end, &name);
    if (entry.dtype != nullptr) continue;
    doubt = ". Tensor " + safetensors::in_quotes(name) + " has the unknown dtype " +
            safetensors::in_quotes(entry.dtype_name) + ", so its size was not checked";
  }
  const auto fail = [&](const std::string& cause) { source.fail(cause + doubt); };
  std::sort(ranges.begin(), ranges.end());
  std::uint64_t covered = 0;
  for (const auto& [begin, end, name] : ranges) {
    if (begin != covered)
      fail("tensor " + safetensors::in_quotes(*name) +
           (begin < covered ? " overlaps another" : " has a hole before it"));
    covered = end;
  }
  if (covered > present) {
    fail("the file is cut short: it has " + std::to_string(present) + " of " + std::to_string(covered) +
         " bytes of data");
  }
  if (covered < present) fail("the file has " + std::to_string(present - covered) + " trailing bytes");
}

/// The entries point to `source`.
inline Header read_header(Source& source) {
  const std::uint64_t length = safetensors::read_header_length(source);
  Header header;
  safetensors::parse_entries(source, source.read_text(8, length), header);
  safetensors::check_coverage(source, header, source.size() - 8 - length);
  for (auto& [name, entry] : header.tensors) {
    entry.source = &source;
    entry.position = 8 + length + entry.begin;
  }
  return header;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
