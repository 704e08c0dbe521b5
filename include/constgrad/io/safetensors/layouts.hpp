// A square matrix passes the shape check in either layout. This decides when its name leaves the layout in doubt.
#pragma once

#include <algorithm>
#include <string>

#include "constgrad/io/safetensors/contents.hpp"
#include "constgrad/io/safetensors/header.hpp"
#include "constgrad/io/safetensors/options.hpp"

namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors {

class Layouts {
 public:
  Layouts(const Header& header, const LoadOptions& options)
      : options_(options), is_ours_(header.metadata.contains(format_key)) {
    for (const auto& [name, entry] : header.tensors) {
      if (safetensors::matches_any(name, {"c_attn.weight", "c_fc.weight"}) && entry.shape.size() == 2 &&
          entry.shape[0] > entry.shape[1]) {
        stores_out_in_ = true;
      }
    }
  }

  /// Whether a tensor would also fit with its axes reversed, and neither the file nor the caller says which is right.
  [[nodiscard]] bool is_unproven(const std::string& name, const Extents& shape) const {
    return !is_ours_ && shape.size() >= 2 && std::equal(shape.begin(), shape.end(), shape.rbegin()) && shape[0] > 1 &&
           !safetensors::matches_any(name, options_.keep_layout);
  }

  /// Why an unproven tensor of the file cannot be taken for `target`, as the rest of a sentence. Empty if it can.
  [[nodiscard]] std::string doubt(const std::string& name, const std::string& target, const Extents& shape) const {
    const std::string advice = ". List it in LoadOptions::transpose, or else in keep_layout";
    if (shape.size() == 2 && !stores_out_in_ &&
        safetensors::matches_any(name, {"c_proj.weight", "q_attn.weight", "c_attn.weight", "c_fc.weight"})) {
      return " is square, and GPT-2 files store it [in, out]" + advice;
    }
    if (!is_foreign(last_label(name), last_label(target))) return {};
    if (shape.size() == 2)
      return " is square, and its name is not PyTorch's. Keras, Flax and ONNX store matrices [in, out]" + advice;
    return " also fits with its axes reversed, which is how Keras and Flax store a convolution. Store it as "
           "[out, in, taps], and list it in LoadOptions::keep_layout";
  }

 private:
  static std::string last_label(const std::string& name) { return name.substr(name.rfind('.') + 1); }

  /// As in `weight`, `in_proj_weight` and `weight_ih_l0`.
  static bool says_weight(const std::string& label) {
    return ('_' + label + '_').find("_weight_") != std::string::npos;
  }

  /// PyTorch calls every matrix that it stores [out, in] a weight. A tensor that keeps its own label has the layout
  /// that the model's author gave it, and a table of embeddings has the same layout everywhere.
  static bool is_foreign(const std::string& label, const std::string& target_label) {
    const auto has = [&](const char* word) { return label.find(word) != std::string::npos; };
    if (label == target_label) return false;
    if (has("kernel") || has("MatMul") || has("Gemm")) return true;
    return says_weight(target_label) && !says_weight(label) && !has("embedding");
  }

  const LoadOptions& options_;
  bool is_ours_;
  bool stores_out_in_ = false;
};

}  // namespace constgrad::inline CONSTGRAD_NAMESPACE::safetensors
