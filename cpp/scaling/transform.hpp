#pragma once

#include <algorithm>
#include <span>

#include "base/cpu.hpp"
#include "base/thread_pool.hpp"

namespace forgecore::scaling {

/// Copies the chosen columns to `out`, letting `change(j, values, n)` alter a run of column j's values on the way.
/// A run has room for a whole last vector.
/// Works in tiles, so either matrix may lie in memory by rows or by columns.
template <class Change>
void transform_columns(DataView x, std::span<const Index> columns, StridedView<float> out, ThreadPool& pool,
                       Change change) {
  require_indices(columns, x.cols, "A column is out of range.");
  require(out.rows == x.rows && out.cols == std::ssize(columns), "`out` must be (rows, chosen columns).");
  constexpr Index tile_rows = 256, tile_columns = 32;
  pool.parallel_ranges(out.cols, tile_columns, [&](Index begin, Index end, int worker) {
    float tile[tile_columns][tile_rows + 16];  // the padding keeps a row of the tile out of a single cache set
    for (Index first = 0; first < x.rows; first += tile_rows) {
      if (first > 0) pool.poll(worker);
      const Index n = std::min(tile_rows, x.rows - first);
      if (x.row_stride == 1) {
        for (Index j = begin; j < end; ++j) std::copy_n(&x(first, columns[j]), n, tile[j - begin]);
      } else {
        for (Index i = 0; i < n; ++i) {
          // The rows of a wide matrix are too far apart for the hardware prefetcher.
          const Index later_row = std::min(first + i + 8, x.rows - 1);
          for (Index j = begin; j < end; ++j) {
            prefetch(&x(later_row, columns[j]));
            tile[j - begin][i] = x(first + i, columns[j]);
          }
        }
      }
      for (Index j = begin; j < end; ++j) change(j, tile[j - begin], n);
      if (out.row_stride == 1) {
        for (Index j = begin; j < end; ++j) std::copy_n(tile[j - begin], n, &out(first, j));
      } else {
        for (Index i = 0; i < n; ++i) {
          for (Index j = begin; j < end; ++j) out(first + i, j) = tile[j - begin][i];
        }
      }
    }
  });
}

}  // namespace forgecore::scaling
