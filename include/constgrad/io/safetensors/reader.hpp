// Loads all of a model or none of it: every tensor is read and checked before the first is written.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "constgrad/io/safetensors/contents.hpp"
#include "constgrad/io/safetensors/header.hpp"
#include "constgrad/io/safetensors/matching.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

/// A whole number from the metadata.
inline std::uint64_t count_at(const Source& source, const Header& header, const std::string& key) {
  const std::string text = header.metadata.contains(key) ? header.metadata.at(key) : "";
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || end != text.data() + text.size()) source.fail("the metadata has no valid " + key);
  return count;
}

inline void check_version(const Source& source, const Header& header) {
  if (!header.metadata.contains(format_key)) return;
  const std::uint64_t version = safetensors::count_at(source, header, format_key);
  if (version > format_version) {
    source.fail("it has format version " + std::to_string(version) + ", and this constgrad reads up to " +
                std::to_string(format_version));
  }
}

inline void refuse_if_any(const Source& source, const std::vector<std::string>& problems) {
  constexpr std::size_t most = 200;
  if (problems.empty()) return;
  std::string text = "the file does not fit the model:";
  for (std::size_t i = 0; i < std::min(problems.size(), most); ++i) text.append("\n  ").append(problems[i]);
  if (problems.size() > most) text.append("\n  and ").append(std::to_string(problems.size() - most)).append(" more");
  source.fail(text);
}

/// Reads a tensor in pieces that are checked while they are in the cache. Returns whether its numbers are sound.
template <class T>
bool read_numbers(const Entry& entry, const Target<T>& target, T* numbers) {
  const DType& dtype = *entry.dtype;
  constexpr std::size_t piece = 65536;
  std::vector<char> bytes;
  std::vector<double> wide;
  for (std::size_t done = 0; done < target.size; done += piece) {
    const std::size_t count = std::min(piece, target.size - done);
    if (dtype.name == dtype_of<T>.name) {
      entry.source->read(entry.position + (done * sizeof(T)), numbers + done, count * sizeof(T));
    } else {
      bytes.resize(count * dtype.bytes);
      wide.resize(count);
      entry.source->read(entry.position + (done * dtype.bytes), bytes.data(), bytes.size());
      dtype.decode(bytes.data(), count, wide.data());
      std::transform(wide.begin(), wide.end(), numbers + done, [](double x) { return static_cast<T>(x); });
    }
    if (!safetensors::is_sound(numbers + done, count, target.is_weight)) return false;
  }
  return true;
}

/// `source` names the file in errors. The numbers come from where the header's entries point.
template <class T>
LoadReport read(const Source& source, const Header& header, const Contents<T>& contents, const LoadOptions& options,
                const Reading& reading = {}) {
  safetensors::check_version(source, header);
  Matcher matcher(header, options, reading);
  const std::vector<Match> found = matcher.match(contents);
  safetensors::refuse_if_any(source, matcher.problems);

  // The one extra copy. Its size comes from the model, never from the file.
  std::vector<std::unique_ptr<T[]>> staged(found.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i].entry == nullptr) continue;
    staged[i] = std::make_unique_for_overwrite<T[]>(contents.tensors[i].size);
    if (!safetensors::read_numbers(*found[i].entry, contents.tensors[i], staged[i].get())) {
      matcher.problems.push_back(safetensors::in_quotes(found[i].name) + " has numbers that are not finite in " +
                                 std::string(dtype_of<T>.name));
    }
  }
  safetensors::refuse_if_any(source, matcher.problems);

  for (std::size_t i = 0; i < found.size(); ++i) {
    const Target<T>& target = contents.tensors[i];
    if (found[i].entry == nullptr) continue;
    if (found[i].transposed == target.column_major) {
      std::copy_n(staged[i].get(), target.size, target.data);
    } else {
      safetensors::transpose(target.data, staged[i].get(), found[i].entry->shape[0], found[i].entry->shape[1]);
    }
  }
  return std::move(matcher.report);
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
