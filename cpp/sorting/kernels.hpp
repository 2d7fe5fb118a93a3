#pragma once

#include "base/isa.hpp"
#include "base/views.hpp"

namespace forgecore::sorting {

struct Kernels {
  int double_lanes;
  /// Sorts each column of an aligned (n + 1, double_lanes) matrix; the last row is scratch.
  void (*sort_columns)(double* values, Index n);
};

FORGECORE_DECLARE_KERNELS(Kernels)

}  // namespace forgecore::sorting
