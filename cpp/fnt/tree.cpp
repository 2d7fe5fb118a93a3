#include "fnt/tree.hpp"

#include <algorithm>

namespace forgecore::fnt {

void check(const Tree& tree, Index n_columns) {
  bool valid = !tree.empty() && tree[0].depth == 0 && tree[0].column < 0;
  for (Index i = 0; valid && i < std::ssize(tree); ++i) {
    const Node& node = tree[i];
    const bool last = i + 1 == std::ssize(tree);
    const int next = last ? 1 : tree[i + 1].depth;
    valid = node.depth <= depth_limit && node.column < n_columns &&
            (node.column < 0 ? !last && next == node.depth + 1 : next >= 1 && next <= node.depth);
  }
  require(valid, "The arrays do not describe a flexible neural tree on these columns.");
}

void evaluate(std::span<const Tree> trees, Neuron neuron, Columns x, MatrixView<float> out, ThreadPool& pool) {
  require(x.cols % row_multiple == 0, "Columns must be padded to a multiple of 16 samples.");
  const Kernels& kernel = kernels();
  pool.parallel_ranges(std::ssize(trees), ceil_div(100'000, x.cols + 1), [&](Index begin, Index end, int) {
    for (Index t = begin; t < end; ++t) {
      check(trees[t], x.rows);
      kernel.evaluate({trees[t].data(), std::ssize(trees[t]), neuron}, x, out[t]);
    }
  });
}

void average_votes(std::span<const Tree> trees, Neuron neuron, Columns x, MatrixView<const float> weights,
                   bool in_logits, MatrixView<float> out, ThreadPool& pool) {
  require(x.cols % row_multiple == 0 && weights.cols == x.cols,
          "x and weights must be padded to the same multiple of 16 samples.");
  const Index n_trees = std::ssize(trees);
  const Index n_bits = n_trees / std::max<Index>(weights.rows, 1), n_groups = n_trees / std::max<Index>(out.rows, 1);
  require(n_trees > 0 && n_bits * weights.rows == n_trees && n_groups * out.rows == n_trees && out.rows % n_bits == 0,
          "Each forest needs a tree for each group and bit.");
  const Kernels& kernel = kernels();
  pool.parallel_ranges(out.rows, ceil_div(30'000, n_groups * x.cols + 1), [&](Index begin, Index end, int) {
    std::vector<float> outputs(x.cols), totals;
    for (Index row = begin; row < end; ++row) {
      std::fill_n(out[row], x.cols, 0.f);
      totals.assign(x.cols, 0.f);
      const Index first_group = row / n_bits * n_groups;
      for (Index group = first_group; group < first_group + n_groups; ++group) {
        const Tree& tree = trees[group * n_bits + row % n_bits];
        check(tree, x.rows);
        kernel.evaluate({tree.data(), std::ssize(tree), neuron}, x, outputs.data());
        kernel.add_votes(outputs.data(), weights[group], in_logits, x.cols, out[row]);
        for (Index i = 0; i < x.cols; ++i) totals[i] += weights[group][i];
      }
      for (Index i = 0; i < x.cols; ++i) out[row][i] /= totals[i] > 0 ? totals[i] : 1;
    }
  });
}

}  // namespace forgecore::fnt
