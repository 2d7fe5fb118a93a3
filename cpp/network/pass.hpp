#pragma once

#include "base/random.hpp"
#include "network/weights.hpp"

namespace forgecore::network {

/// The forward and backward pass of one batch.
///
/// Nearly all the work is in the masked layer and the first dense one. Both are split into chunks of vertices that
/// threads may process in any order; the small layers after them are the head. Chunks have a fixed size and their
/// partial sums are added in order, so the result does not depend on the number of threads.
class Pass {
 public:
  static constexpr Index chunk_size = 256;

  Pass(const Mask& mask, const Weights& weights, Index width);

  Index width() const { return width_; }
  Index n_chunks() const { return ceil_div(mask_.padded_vertices(), chunk_size); }
  Index chunk_begin(Index chunk) const { return std::min(chunk * chunk_size, mask_.padded_vertices()); }

  /// Copies one chunk's columns of the `width` sample rows into the batch `x`, (vertices, width).
  void load_chunk(Index chunk, const float* const* rows, float* x) const;
  void forward_chunk(Index chunk, const float* x);
  /// Follows all chunks. Drops each hidden unit with probability `dropout`.
  void forward_head(float dropout, Random& random);

  /// From `delta(last layer)`, which the caller fills, to the deltas of all other dense layers.
  void backward_head(float dropout);
  /// The delta of one chunk's vertices, before their ReLU, as (chunk_size, width).
  void backward_chunk(Index chunk, float* vertex_delta) const;

  /// Dense layer `l`'s input, (n_in, width); one past the last layer, the logits.
  const float* input(Index l) const { return input_[l].data(); }
  const float* logits() const { return input_.back().data(); }
  /// The loss's gradient at dense layer `l`'s output, (n_out, width).
  float* delta(Index l) { return delta_[l].data(); }

 private:
  const Kernels& kernel_ = kernels();
  const Mask& mask_;
  const Weights& weights_;
  Index width_;
  std::vector<AlignedVector<float>> input_, delta_;
  AlignedVector<float> parts_, by_sample_;
};

}  // namespace forgecore::network
