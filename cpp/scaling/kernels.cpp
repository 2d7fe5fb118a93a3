#include "scaling/kernels.hpp"

#include <limits>

#include "base/simd.hpp"

namespace forgecore::scaling {
namespace {

void interpolate_values(const PiecewiseLinear& line, float* values, Index n) {
  constexpr float largest = std::numeric_limits<float>::max();
  for (Index i = 0; i < n; i += lanes) {
    Floats knot(line.knot[0]), score(line.score[0]), slope(line.slope[0]);
    const Floats value = xsimd::max(Floats::load_unaligned(values + i), knot);
    for (int k = 1; k < line.size; ++k) {
      const auto reached = Floats(line.knot[k]) <= value;
      knot = xsimd::select(reached, Floats(line.knot[k]), knot);
      score = xsimd::select(reached, Floats(line.score[k]), score);
      slope = xsimd::select(reached, Floats(line.slope[k]), slope);
    }
    xsimd::fma(slope, xsimd::min(value - knot, Floats(largest)), score).store_unaligned(values + i);
  }
}

void standardise_values(double mean, double deviation, float* values, Index n) {
  constexpr float limit = 1e6f;
  for (Index i = 0; i < n; ++i) values[i] = static_cast<float>((values[i] - mean) / deviation);
  for (Index i = 0; i < n; ++i) {
    const float raised = values[i] < -limit ? -limit : values[i];
    values[i] = raised > limit ? limit : raised;
  }
}

}  // namespace

constinit const Kernels FORGECORE_ISA{interpolate_values, standardise_values};

}  // namespace forgecore::scaling
