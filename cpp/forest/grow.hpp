#pragma once

#include "base/thread_pool.hpp"
#include "forest/samples.hpp"
#include "forest/trees.hpp"

namespace forgecore::forest {

struct GrowOptions {
  Index n_trees, max_features, max_depth, min_leaf;
  Index max_class_rows;  ///< each tree trains on at most this many rows of a class, drawn for each tree
  bool bootstrap;
  bool balance_each_tree;  ///< weigh the classes of each bootstrap sample equally
  bool record_in_bag;
  std::uint64_t seed;
};

struct Forest {
  Trees trees;
  std::vector<double> importance;    ///< the trees' summed fractions of impurity decrease, (forests, features)
  std::vector<std::uint8_t> in_bag;  ///< (n_trees, n_rows), with `record_in_bag`
};

/// An exact random forest with Gini splits. `x` must be finite.
///
/// `training_masks` (forests, rows) selects the rows of each of several forests. They share one ranking of the
/// columns, have `n_trees` each, and are concatenated in the result.
///
/// A row's weight is its class weight times its sample weight. Without `bootstrap`, it weights the impurity and the
/// leaf votes. With it, as in scikit-learn, it sets the draw probability. Whole groups are drawn, each by its largest
/// weight, and the ratio of a row's weight to that one weights the impurity and the votes.
Forest grow(DataView x, const Samples& samples, MatrixView<const std::uint8_t> training_masks,
            const GrowOptions& options, ThreadPool& pool);

}  // namespace forgecore::forest
