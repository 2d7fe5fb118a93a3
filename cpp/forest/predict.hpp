#pragma once

#include "base/thread_pool.hpp"
#include "forest/trees.hpp"

namespace forgecore::forest {

/// Throws unless every path ends in a leaf and every index is in range, which `sum_votes` relies on.
void check_trees(const TreesView& trees, Index n_features, Index n_classes);

/// Adds up each row's votes in `out`, (n_rows, n_classes), tree by tree. Where the (n_trees, n_rows) matrix `skip` is
/// not empty, a tree does not vote on the rows that it marks.
void sum_votes(const TreesView& trees, DataView x, std::span<const std::uint8_t> skip, MatrixView<double> out,
               ThreadPool& pool);

}  // namespace forgecore::forest
