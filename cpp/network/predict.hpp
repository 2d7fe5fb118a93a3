#pragma once

#include "base/thread_pool.hpp"
#include "network/weights.hpp"

namespace forgecore::network {

/// The logits, (samples, classes), of `x`, (samples, vertices).
void predict(const Mask& mask, const Weights& weights, MatrixView<const float> x, MatrixView<float> logits,
             ThreadPool& pool);

}  // namespace forgecore::network
