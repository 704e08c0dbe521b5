// The GPT that is timed: 204,544 parameters, on batches of 32 rows of 16 tokens.
#pragma once

#include "constgrad/constgrad.hpp"

namespace bench {

using Gpt = constgrad::GPT<27, 16, 64, 4, 4>;
using Tokens = constgrad::Tensor<int, 32, 16>;
inline constexpr auto gpt_loss = [](const auto& net, auto x, auto y) { return constgrad::cross_entropy(net(x), y); };

}  // namespace bench
