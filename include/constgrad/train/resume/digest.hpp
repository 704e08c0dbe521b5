// Hashes of data and of weights, which tell one run from another. Checkpoints hold them, so they must not change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <tuple>

#include "constgrad/core/random.hpp"
#include "constgrad/io/safetensors/contents.hpp"
#include "constgrad/train/dataset.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::detail {

/// Each step is a bijection, so a change to one word always shows. It is no defence against a forger.
struct Digest {
  std::uint64_t value = 0;

  void add(std::uint64_t word) { value = Random{value ^ word}.next(); }

  template <class T>
  void add(std::span<const T> numbers) {
    const std::span<const std::byte> bytes = std::as_bytes(numbers);
    add(numbers.size());
    std::uint64_t word = 0;
    std::size_t done = 0;
    for (; done + sizeof word <= bytes.size(); done += sizeof word) {
      std::memcpy(&word, &bytes[done], sizeof word);
      add(word);
    }
    for (const std::byte rest : bytes.subspan(done)) add(std::to_integer<std::uint64_t>(rest));
  }
};

/// Zero stands for no dataset.
template <class... R>
std::uint64_t data_digest(const Dataset<R...>* data) {
  if (data == nullptr) return 0;
  Digest digest;
  std::apply([&](const R&... arrays) { (digest.add<typename R::value_type>(arrays), ...); }, data->arrays());
  return digest.value;
}

template <class M>
std::uint64_t weights_digest(const M& model) {
  Digest digest;
  for (const auto& tensor : safetensors::contents_of(model).tensors) digest.add(std::span(tensor.data, tensor.size));
  return digest.value;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::detail
