// The masked layer alone, x (W ⊙ A) + bias, for callers that bring their own network. Matrices are (samples, vertices).
#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.hpp"

namespace forgecore::network {

/// Borrowed, and in any order, so that a call needs no index built beforehand.
struct WeightedEdges {
  std::span<const std::int32_t> source, target;
  std::span<const float> weight;
};

struct LayerGradient {
  std::vector<float> weight, bias;
};

void layer_forward(WeightedEdges edges, std::span<const float> bias, MatrixView<const float> x, MatrixView<float> out,
                   ThreadPool& pool);

/// `delta` is the output's gradient. The input's goes to `x_delta`, unless that has no rows.
LayerGradient layer_backward(WeightedEdges edges, MatrixView<const float> x, MatrixView<const float> delta,
                             MatrixView<float> x_delta, ThreadPool& pool);

}  // namespace forgecore::network
