#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.hpp"

namespace forgecore::graph {

/// Any library's trees, laid end to end. Children count from their tree's root; a leaf's left child is negative.
struct Splits {
  std::span<const Index> tree_start;  ///< each tree's first node, then the number of nodes
  std::span<const std::int32_t> left, right, feature;
};

/// A compressed-row matrix over positions in `vertices`: row = parent, column = child, value = times seen.
struct FeatureGraph {
  std::vector<Index> vertices, row_start, child, count;
};

/// The union of the trees' feature graphs, in O(nodes + n_features). Nodes that the root does not reach are ignored.
FeatureGraph merge(const Splits& splits, Index n_features, ThreadPool& pool);

}  // namespace forgecore::graph
