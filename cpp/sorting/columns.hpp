#pragma once

#include <algorithm>

#include "base/aligned.hpp"
#include "base/cpu.hpp"
#include "base/thread_pool.hpp"
#include "sorting/kernels.hpp"

namespace forgecore::sorting {

/// Sorts each column of the matrix `make_key(*locate(row, column), row)` and calls `use(column, sorted, stride)`, where
/// the i-th smallest key is `sorted[i * stride]`.
template <class Locate, class MakeKey, class Use>
void for_each_sorted_column(Index n_rows, Index n_columns, ThreadPool& pool, Locate locate, MakeKey make_key, Use use) {
  const Kernels& kernel = kernels();
  const Index width = kernel.double_lanes;
  std::vector<AlignedVector<double>> scratch(pool.size());
  pool.parallel_ranges(n_columns, n_rows < 10'000 ? 64 : 16, [&](Index begin, Index end, int worker) {
    auto& keys = scratch[worker];
    keys.resize((n_rows + 1) * width);
    for (Index first = begin; first < end; first += width) {
      if (n_rows > 10'000) pool.poll(worker);
      const Index count = std::min(width, end - first);
      for (Index row = 0; row < n_rows; ++row) {
        for (Index k = 0; k < count; ++k) keys[row * width + k] = make_key(*locate(row, first + k), row);
        // The rows of a wide matrix are too far apart for the hardware prefetcher.
        prefetch(locate(std::min(row + 16, n_rows - 1), first + count - 1));
      }
      kernel.sort_columns(keys.data(), n_rows);
      for (Index k = 0; k < count; ++k) use(first + k, &keys[k], width);
    }
  });
}

}  // namespace forgecore::sorting
