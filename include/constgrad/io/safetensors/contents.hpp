// A model as the reader and the writer see it: named memory, without its types.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "constgrad/io/safetensors/header.hpp"
#include "constgrad/kernels/copy.hpp"
#include "constgrad/kernels/reduce.hpp"
#include "constgrad/nn/architecture.hpp"
#include "constgrad/reflect/traversal.hpp"
#include "constgrad/simd/pack.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

/// Names under this prefix are ours: the format version, activations, and the extra tensors of a checkpoint.
inline const std::string own = "constgrad.";
inline const std::string format_key = "constgrad.format";
inline const std::string activation_prefix = "constgrad.activation:";
inline constexpr std::uint64_t format_version = 1;

template <class T>
struct Target {
  std::string name;
  Extents shape;
  T* data;
  std::size_t size;
  bool column_major;
  bool is_weight;  // Otherwise it may be infinite, like a mask, and come from integers.
};

template <class T>
struct Contents {
  std::vector<Target<T>> tensors;
  Metadata metadata;

  template <class M>
  void add_tensors(M& model, const std::string& prefix) {
    if constexpr (detail::SoundModel<M>) {
      detail::walk(model, [&]<class P>(const detail::Path& path, P& tensor, Role role) {
        constexpr bool column_major = detail::ColumnMajor<P>;
        std::string name = prefix;
        path.spell([&](char letter) { name += letter; });
        const Extents shape(P::Shape::sizes.begin(), P::Shape::sizes.end());
        tensors.push_back({name, shape, tensor.storage().data(), P::size(), column_major, role != Role::buffer});
      });
    }
  }
};

/// The number type of a model, const if the model is.
template <class M>
using NumberIn = std::conditional_t<std::is_const_v<M>, const detail::NumberOrFloat<std::remove_const_t<M>>,
                                    detail::NumberOrFloat<std::remove_const_t<M>>>;

template <class M>
Contents<NumberIn<M>> contents_of(M& model) {
  // transformers refuses a file whose metadata lacks "format".
  Contents<NumberIn<M>> contents{{}, {{"format", "pt"}, {format_key, std::to_string(format_version)}}};
  contents.add_tensors(model, "");
  detail::for_each_activation(model, [&](const detail::Path& path, std::string_view name) {
    std::string key = activation_prefix;
    path.spell([&](char letter) { key += letter; });
    contents.metadata[key] = name;
  });
  return contents;
}

/// False for a NaN, and for an infinite weight.
template <class T>
bool is_sound(const T* numbers, std::size_t count, bool is_weight) {
  const auto is_number = [](T x) { return simd::is_finite(x) || simd::is_infinite(x); };
  return kernels::all_finite(numbers, count) || (!is_weight && std::all_of(numbers, numbers + count, is_number));
}

/// destination[j][i] = source[i][j], through tiles that fit the cache, and take at most 20 KiB of stack.
template <class T>
void transpose(T* destination, const T* source, std::size_t rows, std::size_t columns) {
  constexpr std::size_t side = 256 / sizeof(T);
  constexpr std::size_t strip = 16;
  Tensor<T, side, side> tile;
  Tensor<T, strip, side> turned;
  for (std::size_t j = 0; j < columns; j += side) {
    for (std::size_t i = 0; i < rows; i += side) {
      const std::size_t height = std::min(side, rows - i);
      const std::size_t width = std::min(side, columns - j);
      for (std::size_t k = 0; k < height; ++k) std::copy_n(source + ((i + k) * columns) + j, width, &tile(k, 0));
      for (std::size_t first = 0; first < width; first += strip) {
        kernels::transpose<T, kernels::Block{side, strip, side, side}>(turned.data(), tile.data() + first);
        for (std::size_t k = 0; k < std::min(strip, width - first); ++k)
          std::copy_n(&turned(k, 0), height, destination + ((j + first + k) * rows) + i);
      }
    }
  }
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
