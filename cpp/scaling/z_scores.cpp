#include "scaling/z_scores.hpp"

#include <algorithm>
#include <cmath>

#include "scaling/kernels.hpp"
#include "scaling/transform.hpp"

namespace forgecore::scaling {

void column_moments(DataView x, std::span<const Index> columns, std::span<double> mean, std::span<double> deviation,
                    ThreadPool& pool) {
  require(x.rows > 0, "Scaling needs a sample.");
  require_indices(columns, x.cols, "A column is out of range.");
  constexpr Index block = 256;  // a cache line of each column stays in cache, whichever way the matrix lies
  pool.parallel_ranges(std::ssize(columns), block, [&](Index begin, Index end, int worker) {
    // Measured from the first row, a constant column's sums are exactly zero and large offsets do not cancel.
    double origin[block], sum[block] = {}, squares[block] = {};
    for (Index j = begin; j < end; ++j) origin[j - begin] = x(0, columns[j]);
    for (Index row = 0; row < x.rows; ++row) {
      if (row % 4096 == 4095) pool.poll(worker);
      float values[block];  // gathered first, so that the sums are vectorised
      for (Index k = 0; k < end - begin; ++k) {
        prefetch(&x(std::min(row + 2, x.rows - 1), columns[begin + k]));
        values[k] = x(row, columns[begin + k]);
      }
      for (Index k = 0; k < end - begin; ++k) {
        const double offset = values[k] - origin[k];
        sum[k] += offset;
        squares[k] += offset * offset;
      }
    }
    const auto n = static_cast<double>(x.rows);
    for (Index k = 0; k < end - begin; ++k) {
      const double shift = sum[k] / n, variance = squares[k] / n - shift * shift;
      mean[begin + k] = origin[k] + shift;
      deviation[begin + k] = variance > 0 ? std::sqrt(variance) : 1;
    }
  });
}

void z_scores(DataView x, std::span<const Index> columns, std::span<const double> mean,
              std::span<const double> deviation, StridedView<float> out, ThreadPool& pool) {
  require(mean.size() == columns.size() && deviation.size() == columns.size(), "Each column needs its two moments.");
  const Kernels& kernel = kernels();
  transform_columns(x, columns, out, pool, [&](Index j, float* values, Index n) {
    kernel.standardise_values(mean[j], deviation[j], values, n);
  });
}

}  // namespace forgecore::scaling
