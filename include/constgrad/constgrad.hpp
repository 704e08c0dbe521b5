// The core: everything that needs no heap, file or stream.
#pragma once

// First, so that an error message names only two headers before it.
#include "constgrad/core/mistakes.hpp"

// The rest.
#include "constgrad/autograd/evaluate.hpp"
#include "constgrad/autograd/gradient.hpp"
#include "constgrad/core/random.hpp"
#include "constgrad/core/tensor.hpp"
#include "constgrad/nn/activations.hpp"
#include "constgrad/nn/initialize.hpp"
#include "constgrad/nn/linear.hpp"
#include "constgrad/nn/losses.hpp"
#include "constgrad/nn/mlp.hpp"
#include "constgrad/nn/module.hpp"
#include "constgrad/nn/queries.hpp"
#include "constgrad/nn/sequential.hpp"
#include "constgrad/ops/activations.hpp"
#include "constgrad/ops/arithmetic.hpp"
#include "constgrad/ops/cross_entropy.hpp"
#include "constgrad/ops/elementary.hpp"
#include "constgrad/ops/matmul.hpp"
#include "constgrad/ops/piecewise.hpp"
#include "constgrad/ops/reduction.hpp"
#include "constgrad/ops/reshape.hpp"
#include "constgrad/ops/slice.hpp"
#include "constgrad/ops/softmax.hpp"
#include "constgrad/optim/adam.hpp"
#include "constgrad/optim/sgd.hpp"
#include "constgrad/optim/train_step.hpp"
