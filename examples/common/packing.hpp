// Sequences laid end to end in the rows of a batch, so that little of it is padding.
#pragma once

#include <algorithm>
#include <array>
#include <constgrad/constgrad.hpp>
#include <cstddef>

#include "common/vocabulary.hpp"

namespace example {

template <std::size_t Rows, std::size_t Length>
struct Packed {
  using Grid = constgrad::Tensor<int, Rows, Length>;
  Grid inputs;
  Grid targets;   // Each input's successor; ignored in padding.
  Grid segments;  // From 1 in each row; 0 in padding.
  std::array<std::size_t, Rows> used{};

  Packed() { targets.fill(static_cast<int>(constgrad::CrossEntropyOptions{}.ignore_index)); }

  [[nodiscard]] bool has_room(std::size_t row, std::size_t count) const { return used.at(row) + count <= Length; }

  void add(std::size_t row, const Tokens& tokens) {
    std::size_t& at = used.at(row);
    std::copy(tokens.begin(), tokens.end(), &inputs(row, at));
    std::fill_n(&segments(row, at), tokens.size(), at == 0 ? 1 : segments(row, at - 1) + 1);
    at += tokens.size();
  }

  /// Adds `start` and the tokens as inputs, with the tokens and `end` as their targets.
  void add_to_predict(std::size_t row, Tokens tokens, int start, int end) {
    *std::copy(tokens.begin(), tokens.end(), &targets(row, used.at(row))) = end;
    tokens.insert(tokens.begin(), start);
    add(row, tokens);
  }
};

}  // namespace example
