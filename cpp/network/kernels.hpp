// A batch of activations is a (units, width) matrix, so SIMD lanes run over samples. `width` is 8 or a multiple of 16,
// and numbers of dense units are multiples of 16. Every sum runs in a fixed order, so a sample's result does not depend
// on its index in a batch. No kernel allocates.
#pragma once

#include <cstdint>

#include "base/isa.hpp"
#include "base/views.hpp"

namespace forgecore::network {

inline constexpr Index unit_multiple = 16;

constexpr Index padded_width(Index n_samples) { return n_samples <= 8 ? 8 : round_up(n_samples, 16); }

/// The masked layer's edges, sorted by target; those into vertex v are [start[v], start[v + 1]).
struct EdgesView {
  const std::int32_t *start, *source, *target;
};

/// One Adam step, with both bias corrections folded into `rate` and `epsilon`.
///
/// The moments are kept without their factors 1 - β, which saves two multiplications a weight.
struct AdamStep {
  float beta1, beta2, rate, epsilon;
};

/// Values with their Adam moments.
struct Trainable {
  float *value, *mean, *square;
};

struct Kernels {
  /// out[i][k] = rows[k][first + i], for i below `count` and k below `width`.
  void (*interleave)(const float* const* rows, Index width, Index first, Index count, float* out);
  /// rows (n_rows, count) = the first `n_rows` columns of `in` (count, width), transposed.
  void (*deinterleave)(const float* in, Index width, Index count, Index n_rows, float* rows);
  /// out (n_columns, n_rows) = inᵀ. `n_rows` is a multiple of 8.
  void (*transpose)(const float* in, Index n_rows, Index n_columns, float* out);

  /// forgeNet's first layer for the vertices in [begin, end): max(floor, x (W ⊙ A) + bias), with W stored only on A's
  /// edges. `out` starts at vertex `begin`. O(edges × width).
  void (*masked_forward)(EdgesView edges, const float* weight, const float* bias, Index begin, Index end,
                         const float* x, Index width, float floor, float* out);
  /// The gradient of the weights of the edges into [begin, end), from those vertices' `delta`. Writes up to 15 values
  /// past the last edge.
  void (*masked_gradient)(EdgesView edges, Index begin, Index end, const float* x, const float* delta, Index width,
                          float* gradient);

  /// out[to[e]] += weight[e] × in[from[e]], for edges in any order.
  void (*add_along_edges)(const std::int32_t* from, const std::int32_t* to, const float* weight, Index n_edges,
                          const float* in, Index width, float* out);
  /// gradient[e] = Σ over the batch of x[source[e]] × delta[target[e]]. Writes up to 15 values past the last edge.
  void (*edge_gradient)(const std::int32_t* source, const std::int32_t* target, Index n_edges, const float* x,
                        const float* delta, Index width, float* gradient);

  /// out (width, n_out) = inᵀ weight, for `weight` (n_in, n_out).
  void (*dense_forward)(const float* in, const float* weight, Index n_in, Index n_out, Index width, float* out);
  /// in_delta (n_in, width) = `scale` × weight delta where `in` is positive, else 0: back through a layer and the ReLU
  /// and dropout before it.
  void (*dense_backward)(const float* in, const float* weight, const float* delta, Index n_in, Index n_out, Index width,
                         float scale, float* in_delta);
  /// `dense_backward` through a ReLU whose slope is that of its secant from the input `reference` to the input `in`.
  /// `width` is a multiple of 16.
  void (*secant_backward)(const float* reference, const float* in, const float* weight, const float* delta, Index n_in,
                          Index n_out, Index width, float* in_delta);
  /// An Adam step on `weight` for `delta_by_sample` (width, n_out). The gradient never leaves the registers.
  void (*dense_update)(const float* in, const float* delta_by_sample, Index n_in, Index n_out, Index width,
                       const AdamStep& step, Trainable weight);

  /// Each unit's sum over the batch, which is its bias's gradient.
  void (*sum_batch)(const float* delta, Index n_units, Index width, float* out);
  /// out = the sum of `n_parts` consecutive arrays of `size`, a multiple of 16.
  void (*sum_parts)(const float* parts, Index n_parts, Index size, float* out);
  void (*adam_update)(const float* gradient, Index n, const AdamStep& step, Trainable parameter);

  /// The sums of `n` multipliers and of |multiplier × x|.
  void (*sum_attributions)(const float* multipliers, const float* x, Index n, double& multiplier_sum,
                           double& magnitude_sum);
};

FORGECORE_DECLARE_KERNELS(Kernels)

}  // namespace forgecore::network
