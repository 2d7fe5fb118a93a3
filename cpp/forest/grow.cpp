#include "forest/grow.hpp"

#include <utility>

#include "forest/gini.hpp"
#include "forest/sampler.hpp"
#include "forest/tree_grower.hpp"

namespace forgecore::forest {
namespace {

template <class Rank, SplitCriterion Criterion>
std::vector<Tree> grow_trees(DataView x, const Samples& samples, MatrixView<const std::uint8_t> training_masks,
                             const GrowOptions& options, std::span<std::uint8_t> in_bag, ThreadPool& pool) {
  const Sampler sampler(samples, options);
  const Ranks<Rank> ranks(x, pool);
  std::vector<std::unique_ptr<TreeGrower<Rank, Criterion>>> growers(pool.size());
  std::vector<Tree> trees(training_masks.rows * options.n_trees);
  pool.parallel_for(std::ssize(trees), [&](Index t, int worker) {
    auto& grower = growers[worker];
    if (!grower) grower = std::make_unique<TreeGrower<Rank, Criterion>>(x, ranks, Criterion(samples), options);
    Random random(options.seed, t);
    const TreeSample sample = sampler.draw_sample(training_masks[t / options.n_trees],
                                                  in_bag.empty() ? nullptr : &in_bag[t * x.rows], random);
    trees[t] = grower->grow_tree(sample, random, [&] { pool.poll(worker); });
  });
  return trees;
}

void add_importance(const Tree& tree, std::span<double> importance) {
  const auto compute_decrease = [&](const Node& node) {
    if (node.left < 0) return 0.0;
    return std::max(0.0, double{tree.nodes[node.left].score} + tree.nodes[node.left + 1].score - node.score);
  };
  double total = 0;
  for (const Node& node : tree.nodes) total += compute_decrease(node);
  for (const Node& node : tree.nodes) {
    if (node.left >= 0 && total > 0) importance[node.feature] += compute_decrease(node) / total;
  }
}

void append_tree(const Tree& tree, Trees& trees) {
  for (const Node& node : tree.nodes) {
    trees.left.push_back(node.left);
    trees.feature.push_back(node.feature);
    trees.threshold.push_back(node.threshold);
    for (const Vote& vote : std::span(tree.votes).subspan(node.first_vote, node.n_votes)) {
      trees.vote_class.push_back(vote.column);
      trees.vote_share.push_back(vote.value);
    }
    trees.vote_start.push_back(std::ssize(trees.vote_class));
  }
  trees.tree_start.push_back(std::ssize(trees.left));
}

}  // namespace

Forest grow(DataView x, const Samples& samples, MatrixView<const std::uint8_t> training_masks,
            const GrowOptions& options, ThreadPool& pool) {
  require(x.rows > 0 && x.cols > 0 && std::ssize(samples.y) == x.rows,
          "x must not be empty, and y must have one label for each row.");
  require(x.rows <= max_exact_count && x.cols < Index{1} << 31,
          "The forest takes up to 2^24 samples and 2^31 features.");
  require(options.n_trees > 0 && options.max_features > 0 && options.min_leaf > 0,
          "n_trees, max_features and min_leaf must be at least 1.");
  require_indices(samples.y, std::ssize(samples.class_weight), "A label is out of range.");
  require(training_masks.cols == x.rows, "training_masks must have one column for each row of x.");
  require(samples.sample_weight.empty() || std::ssize(samples.sample_weight) == x.rows,
          "sample_weight must have one value for each row of x.");
  require(samples.groups.empty() || std::ssize(samples.groups) == x.rows,
          "groups must have one value for each row of x.");
  require_indices(samples.groups, x.rows, "A group index is out of range.");

  Forest forest;
  forest.importance.resize(training_masks.rows * x.cols);
  if (options.record_in_bag) forest.in_bag.resize(training_masks.rows * options.n_trees * x.rows);
  const auto grow_with_ranks =
      x.rows <= 1 << 16 ? grow_trees<std::uint16_t, GiniCriterion> : grow_trees<std::uint32_t, GiniCriterion>;
  forest.trees.tree_start = forest.trees.vote_start = {0};
  for (Index t = 0; Tree& tree : grow_with_ranks(x, samples, training_masks, options, forest.in_bag, pool)) {
    pool.poll(0);
    add_importance(tree, std::span(forest.importance).subspan(t++ / options.n_trees * x.cols, x.cols));
    append_tree(std::exchange(tree, {}), forest.trees);
  }
  return forest;
}

}  // namespace forgecore::forest
