#pragma once

#include <span>

#include "base/aligned.hpp"
#include "network/mask.hpp"

namespace forgecore::network {

/// A dense layer, padded with zeros to whole SIMD tiles. No gradient reaches the padding, so it stays zero.
struct Dense {
  Index n_in, n_out;  ///< padded
  AlignedVector<float> weight, bias;
};

/// A network's parameters, or one Adam moment of each.
struct Weights {
  AlignedVector<float> edge, vertex_bias;
  std::vector<Dense> dense;
  Index output_count;
};

/// The caller's unpadded arrays.
template <class T>
struct WeightsView {
  std::span<T> edge, vertex_bias;
  std::vector<MatrixView<T>> dense_weight;
  std::vector<std::span<T>> dense_bias;
};

/// Throws unless the shapes fit the mask and each other.
Weights pad(const Mask& mask, const WeightsView<const float>& arrays);
/// `arrays` must have the shapes that were padded.
void unpad(const Weights& weights, const WeightsView<float>& arrays);
Weights zeros_like(const Weights& weights);

}  // namespace forgecore::network
