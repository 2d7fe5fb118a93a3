#pragma once

#include <span>

#include "base/views.hpp"

namespace forgecore::loss {

/// The raw scores of some samples, and the output buffer for their gradient. Both are (rows, outputs), in any layout.
template <class T>
struct Batch {
  std::span<const std::int32_t> rows;  ///< sample indices, which may repeat
  std::span<const double> weights;     ///< by sample index; empty if every weight is 1
  StridedView<const T> scores;
  StridedView<T> gradient;
  T gradient_scale;

  T get_weight(Index row) const { return weights.empty() ? T{1} : static_cast<T>(weights[rows[row]]); }
};

/// Each row's Hessian with respect to its scores: `diagonal` on the diagonal, and `-coupling(k) * coupling(l)` between
/// outputs k and l. Both have the shape and the scale of the batch's gradient.
struct Curvature {
  StridedView<float> diagonal, coupling;
};

/// A training loss, bound to the targets of all samples.
class Loss {
 public:
  virtual ~Loss() = default;

  /// Throws unless the targets fit scores of this shape.
  virtual void check_shape(Index sample_count, Index output_count) const = 0;

  /// Returns the weighted sum over the batch, and writes its gradient times `gradient_scale`.
  virtual double compute(const Batch<float>& batch) const = 0;
  virtual double compute(const Batch<double>& batch) const = 0;

  /// Writes the curvature of a batch that has been through `compute`. Weights must be positive.
  virtual void compute_curvature(const Batch<float>& batch, const Curvature& curvature) const = 0;

  /// Whether adding one constant to all outputs of a row leaves the loss unchanged.
  virtual bool is_shift_invariant() const = 0;
};

inline void check_weights(std::span<const double> weights, Index sample_count) {
  require(weights.empty() || std::ssize(weights) == sample_count, "weights must have one value for each sample.");
}

}  // namespace forgecore::loss
