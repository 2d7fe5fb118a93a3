#include "forest/predict.hpp"

#include <algorithm>

namespace forgecore::forest {
namespace {

bool are_offsets(std::span<const Index> start, Index total) {
  return !start.empty() && start.front() == 0 && start.back() == total && std::ranges::is_sorted(start);
}

}  // namespace

void check_trees(const TreesView& trees, Index n_features, Index n_classes) {
  const Index n_nodes = std::ssize(trees.left), n_votes = std::ssize(trees.vote_class);
  require(std::ssize(trees.feature) == n_nodes && std::ssize(trees.threshold) == n_nodes &&
              std::ssize(trees.vote_start) == n_nodes + 1 && std::ssize(trees.vote_share) == n_votes &&
              are_offsets(trees.tree_start, n_nodes) && are_offsets(trees.vote_start, n_votes),
          "The forest's arrays do not fit together.");
  require_indices(trees.vote_class, n_classes, "A leaf votes for a class that does not exist.");
  bool valid = true;
  for (Index t = 0; t + 1 < std::ssize(trees.tree_start); ++t) {
    const Index root = trees.tree_start[t], size = trees.tree_start[t + 1] - root;
    valid &= size > 0;
    for (Index node = 0; node < size; ++node) {
      const Index left = trees.left[root + node], feature = trees.feature[root + node];
      valid &= (left < 0) | ((left > node) & (left + 1 < size) & (feature >= 0) & (feature < n_features));
    }
  }
  require(valid, "A tree has a child or a feature that is out of range.");
}

void sum_votes(const TreesView& trees, DataView x, std::span<const std::uint8_t> skip, MatrixView<double> out,
               ThreadPool& pool) {
  const Index n_trees = std::ssize(trees.tree_start) - 1;
  check_trees(trees, x.cols, out.cols);
  require(skip.empty() || std::ssize(skip) == n_trees * x.rows, "`skip` must have one entry for each tree and row.");

  constexpr int block = 64;
  pool.parallel_ranges(x.rows, block, [&](Index begin, Index end, int worker) {
    std::fill(out[begin], out[end], 0.0);
    for (Index t = 0; t < n_trees; ++t) {
      if (t % 256 == 255) pool.poll(worker);
      const Index root = trees.tree_start[t];
      const auto *left = &trees.left[root], *feature = &trees.feature[root];
      const float* threshold = &trees.threshold[root];
      // All rows of a block descend one level at a time: their loads overlap and no branch depends on the data.
      std::int32_t node[block] = {}, active_rows[block];
      int n_active = left[0] < 0 ? 0 : static_cast<int>(end - begin);
      for (int k = 0; k < n_active; ++k) active_rows[k] = k;
      while (n_active > 0) {
        int n_kept = 0;
        for (int k = 0; k < n_active; ++k) {
          const int i = active_rows[n_kept] = active_rows[k], current = node[i];
          node[i] = left[current] + (x(begin + i, feature[current]) > threshold[current]);
          n_kept += left[node[i]] >= 0;
        }
        n_active = n_kept;
      }
      for (Index row = begin; row < end; ++row) {
        if (!skip.empty() && skip[t * x.rows + row]) continue;
        const Index leaf = root + node[row - begin];
        for (Index v = trees.vote_start[leaf]; v < trees.vote_start[leaf + 1]; ++v) {
          out[row][trees.vote_class[v]] += trees.vote_share[v];
        }
      }
    }
  });
}

}  // namespace forgecore::forest
