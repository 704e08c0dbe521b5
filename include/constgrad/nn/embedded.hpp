// Builds a model during constant evaluation from the numbers in an exported header.
#pragma once

#include "constgrad/core/hide_macros.hpp"

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "constgrad/core/mistakes.hpp"
#include "constgrad/nn/architecture.hpp"
#include "constgrad/reflect/traversal.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE {
namespace detail {

/// A hash (64-bit FNV-1a) of a model's names, shapes and activations. Exported headers hold it, so it must not change.
template <class M>
constexpr std::uint64_t fingerprint(const M& model) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  const auto mix = [&](auto item) { hash = (hash ^ static_cast<std::uint64_t>(item)) * 0x100000001b3U; };
  detail::walk(model, [&]<class P>(const Path& path, const P& /*tensor*/, Role /*role*/) {
    path.spell(mix);
    mix(P::rank);
    for (const std::size_t size : P::Shape::sizes) mix(size);
  });
  detail::for_each_activation(model, [&](const Path& path, std::string_view name) {
    path.spell(mix);
    for (const char letter : name) mix(letter);
  });
  return hash;
}

}  // namespace detail

/// The model whose tensors, one after another and row-major, are `numbers`. `export_header` writes the call.
template <Model M, std::uint64_t Fingerprint, Real T>
constexpr M embedded([[maybe_unused]] const T* numbers) {
  M model{};
  if constexpr (!std::is_same_v<NumberOf<M>, T> || detail::fingerprint(M{}) != Fingerprint) {
    mistake::ExportedModel<given_type<M>>::report();
  } else {
    const auto take = [&]<class P>(P& tensor) {
      // Plain nested loops: compilers limit both the steps of a constant evaluation and the turns of one loop.
      constexpr std::size_t columns = P::Shape::extent(-1);
      constexpr std::size_t rows = P::size() / columns;
      constexpr bool turned = detail::ColumnMajor<P>;
      T* const stored = tensor.storage().data();
      for (std::size_t i = 0; i < rows; ++i) {
        for (std::size_t j = 0; j < columns; ++j) stored[turned ? (j * rows) + i : (i * columns) + j] = *numbers++;
      }
    };
    detail::scan_tensors(model, take);
  }
  return model;
}

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE

#include "constgrad/core/restore_macros.hpp"
