#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace forgecore::linear {

/// The length of every vector over the samples is a multiple of this, and the padding is zero.
inline constexpr Index row_multiple = 16;

/// One coefficient of one output.
struct Coordinate {
  const float* x;  ///< the column's values
  Index index;     ///< among the problem's columns; -1 for the intercept, which has no penalty
  float value = 0;
  float start = 0;      ///< `value` before the current Newton step
  float previous = 0;   ///< `value` at the previous penalty
  float curvature = 0;  ///< of the loss along this coordinate; 0 until a Newton step needs it
};

struct Penalty {
  float l1, l2;
};

/// The second-order model of the loss in one output: `gradient . step + curvature . step^2 / 2`.
struct Quadratic {
  const float *gradient, *curvature;
  float* step;  ///< the change of each sample's score
  Index size;
};

struct Kernels {
  /// One pass of coordinate descent, which updates the coordinates and `model.step`. Returns a lower bound of the
  /// decrease of the penalised model.
  double (*sweep_coordinates)(const Quadratic& model, Penalty penalty, Coordinate* const* coordinates, Index count);
  /// `out[i * vectors.rows + k]` is the dot product of row `indices[i]` of `columns` and row k of `vectors`.
  void (*multiply_columns)(MatrixView<const float> columns, const Index* indices, Index count,
                           MatrixView<const float> vectors, float* out);
  /// `out += factor * x`
  void (*add_scaled)(float factor, const float* x, float* out, Index size);
  /// `out = base + factor * a * b`
  void (*add_product)(const float* base, float factor, const float* a, const float* b, float* out, Index size);
};

FORGECORE_DECLARE_KERNELS(Kernels)

}  // namespace forgecore::linear
