#pragma once

#include <cmath>

#include "forest/grow.hpp"
#include "forest/split_finder.hpp"

namespace forgecore::forest {

struct Node {
  std::int32_t left = -1, feature = -1;
  float threshold = 0;
  float score = 0;  ///< as in `NodeSummary`
  std::int32_t first_vote = 0, n_votes = 0;
};

struct Tree {
  std::vector<Node> nodes;
  std::vector<Vote> votes;
};

/// Grows one tree at a time, depth first. One per worker.
template <class Rank, SplitCriterion Criterion>
class TreeGrower {
 public:
  TreeGrower(DataView x, const Ranks<Rank>& ranks, Criterion criterion, const GrowOptions& options)
      : x_(x),
        ranks_(ranks),
        options_(options),
        criterion_(std::move(criterion)),
        split_finder_(ranks, x.rows, x.cols, options.max_features),
        right_rows_(x.rows) {}

  /// `poll` is called periodically.
  template <class Poll>
  Tree grow_tree(const TreeSample& sample, Random& random, Poll poll) {
    rows_.clear();
    for (std::int32_t row = 0; row < x_.rows; ++row) {
      if (sample.count[row] > 0) rows_.push_back(row);
    }
    require(!rows_.empty(), "A tree has no training sample with a positive weight.");
    split_finder_.start_tree();
    Tree tree{{Node{}}, {}};
    struct PendingNode {
      Index node, depth;
      std::span<std::int32_t> rows;
    };
    for (std::vector<PendingNode> stack{{0, 0, rows_}}; !stack.empty();) {
      const auto [index, depth, rows] = stack.back();
      stack.pop_back();

      const Summary summary = criterion_.summarise_node(rows, sample);
      Node node{.score = summary.score};
      const bool may_split =
          !summary.is_pure && depth < options_.max_depth && std::ssize(rows) >= 2 * options_.min_leaf;
      if (const auto split = may_split ? find_split(rows, summary, random, poll) : std::nullopt) {
        const Index n_left = partition_rows(rows, *split, node.threshold);
        node.feature = split->feature;
        node.left = static_cast<std::int32_t>(tree.nodes.size());
        tree.nodes.resize(node.left + 2);
        stack.push_back({node.left + 1, depth + 1, rows.subspan(n_left)});
        stack.push_back({node.left, depth + 1, rows.first(n_left)});
      } else {
        node.first_vote = static_cast<std::int32_t>(tree.votes.size());
        criterion_.append_leaf_votes(tree.votes);
        node.n_votes = static_cast<std::int32_t>(tree.votes.size()) - node.first_vote;
      }
      tree.nodes[index] = node;
    }
    return tree;
  }

 private:
  using Summary = NodeSummary<typename Criterion::Statistics>;

  template <class Poll>
  std::optional<Split> find_split(std::span<const std::int32_t> rows, const Summary& summary, Random& random,
                                  Poll poll) {
    const bool has_wide_keys = count_bits(x_.rows - 1) + summary.tag_bits > 31;
    require(!has_wide_keys || (summary.has_unique_tags && summary.tag_bits < 31),
            "Too large for the forest: samples × classes × a sample's bootstrap count must stay under about 10^9.");
    const NodeView node{rows.data(),       summary.tags,     std::ssize(rows),
                        options_.min_leaf, summary.tag_bits, has_wide_keys};
    return split_finder_.find_best_split(node, summary.statistics, summary.perfect_score, random, poll);
  }

  /// Moves the left child's rows to the front, keeping both sides ascending, and returns their number.
  Index partition_rows(std::span<std::int32_t> rows, Split split, float& threshold) {
    const Rank* rank = ranks_.get_column(split.feature);
    Index n_left = 0, n_right = 0;
    for (const std::int32_t row : rows) {
      const bool goes_left = static_cast<std::int32_t>(rank[row]) <= split.last_left_rank;
      rows[n_left] = right_rows_[n_right] = row;
      n_left += goes_left;
      n_right += !goes_left;
    }
    std::copy_n(right_rows_.begin(), n_right, rows.begin() + n_left);

    const auto get_rank = [&](std::int32_t row) { return rank[row]; };
    const float low = x_(std::ranges::max(rows.first(n_left), {}, get_rank), split.feature);
    const float high = x_(std::ranges::min(rows.subspan(n_left), {}, get_rank), split.feature);
    const double exact = (double{low} + high) / 2;
    // Rounded down, so that every float falls on the same side as it would of the exact midpoint.
    threshold = static_cast<float>(exact);
    if (threshold > exact) threshold = std::nextafter(threshold, low);
    return n_left;
  }

  DataView x_;
  const Ranks<Rank>& ranks_;
  const GrowOptions& options_;
  Criterion criterion_;
  SplitFinder<Rank, Criterion> split_finder_;
  std::vector<std::int32_t> rows_, right_rows_;
};

}  // namespace forgecore::forest
