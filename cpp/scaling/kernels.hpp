#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace forgecore::scaling {

inline constexpr Index max_knots = 32;

/// From `knot[k]` up to the next knot, the line is `score[k] + slope[k] * (value - knot[k])`. Knots rise strictly.
struct PiecewiseLinear {
  float knot[max_knots], score[max_knots], slope[max_knots];
  int size = 0;
};

struct Kernels {
  /// Maps `n` values in place, and may overwrite up to 15 after them. The line is flat below its first knot.
  void (*interpolate_values)(const PiecewiseLinear& line, float* values, Index n);
  /// Replaces `n` values by their z-scores, limited to ±1e6.
  void (*standardise_values)(double mean, double deviation, float* values, Index n);
};

FORGECORE_DECLARE_KERNELS(Kernels)

}  // namespace forgecore::scaling
