#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.hpp"
#include "fnt/kernels.hpp"

namespace forgecore::fnt {

using Tree = std::vector<Node>;

/// One past the last node of the subtree under `node`.
inline Index subtree_end(const Tree& tree, Index node) {
  Index end = node + 1;
  while (end < std::ssize(tree) && tree[end].depth > tree[node].depth) ++end;
  return end;
}

/// Throws unless the root is a neuron, just the neurons have children, and depths and columns are in range.
void check(const Tree& tree, Index n_columns);

/// Each tree's outputs, (trees, padded samples).
void evaluate(std::span<const Tree> trees, Neuron neuron, Columns x, MatrixView<float> out, ThreadPool& pool);

/// The weighted mean over groups of each forest's outputs or logits, (forests × bits, padded samples); 0 without
/// weight. `trees` are in the order forest, group, bit, and `weights` is (forests × groups, padded samples).
void average_votes(std::span<const Tree> trees, Neuron neuron, Columns x, MatrixView<const float> weights,
                   bool in_logits, MatrixView<float> out, ThreadPool& pool);

}  // namespace forgecore::fnt
