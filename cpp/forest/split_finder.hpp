#pragma once

#include <numeric>
#include <optional>
#include <span>

#include "base/random.hpp"
#include "forest/criterion.hpp"
#include "forest/ranks.hpp"

namespace forgecore::forest {

struct Split {
  std::int32_t feature, last_left_rank;
};

/// Draws a node's candidate features and finds the best split among them. One per worker.
template <class Rank, SplitCriterion Criterion>
class SplitFinder {
 public:
  SplitFinder(const Ranks<Rank>& ranks, Index n_rows, Index n_features, Index max_features)
      : ranks_(ranks),
        max_features_(max_features),
        features_(n_features),
        keys_(2 * (n_rows + 1) * block_size),
        groups_(ceil_div(n_rows, rows_per_group)) {}

  /// Resets the feature order, so that a tree does not depend on which trees this worker grew before it.
  void start_tree() { std::iota(features_.begin(), features_.end(), 0); }

  /// As in scikit-learn, the search continues past `max_features` until some feature can split the node. Of equal
  /// splits the first drawn wins, so the search also ends early at one whose score is `perfect_score`.
  template <class Poll>
  std::optional<Split> find_best_split(NodeView node, const typename Criterion::Statistics& statistics,
                                       float perfect_score, Random& random, Poll poll) {
    const Index n_features = std::ssize(features_);
    find_row_groups(node);
    find_cache_lines(node);
    std::optional<Split> best;
    float best_score = 0;
    n_drawn_ = 0;
    for (Index first = 0; first < n_features; first += block_size) {
      if ((rows_since_poll_ += node.n_rows) > 10'000) {
        rows_since_poll_ = 0;
        poll();
      }
      // One block ahead, so that its ranks arrive while this block is sorted.
      draw_features(std::max(first + block_size, std::min(first + 2 * block_size, max_features_)), random);
      const Index count = std::min<Index>(block_size, n_features - first);
      const Rank* columns[block_size];
      for (Index k = 0; k < block_size; ++k) columns[k] = ranks_.get_column(features_[first + std::min(k, count - 1)]);
      BlockSplits splits;
      if constexpr (sizeof(Rank) == 2) {
        kernels_.split_ranks16(node, statistics, columns, keys_.data(), splits);
      } else {
        kernels_.split_ranks32(node, statistics, columns, keys_.data(), splits);
      }
      for (Index k = 0; k < count; ++k) {
        if (splits.score[k] > best_score) {
          best_score = splits.score[k];
          best = Split{features_[first + k], splits.last_left_rank[k]};
        }
        if (best && (first + k + 1 >= max_features_ || best_score >= perfect_score)) return best;
      }
    }
    return best;
  }

 private:
  void draw_features(Index count, Random& random) {
    const Index n_features = std::ssize(features_);
    for (; n_drawn_ < std::min(count, n_features); ++n_drawn_) {
      std::swap(features_[n_drawn_], features_[n_drawn_ + random.below(n_features - n_drawn_)]);
      const Rank* column = ranks_.get_column(features_[n_drawn_]);
      for (int line = 0; line < n_lines_; ++line) prefetch(column + lines_[line]);
    }
  }

  void find_row_groups(NodeView& node) {
    Index count = 0;
    RowGroup group{-1, 0};
    for (const std::int32_t row : std::span(node.rows, node.n_rows)) {
      const std::int32_t first = row & -rows_per_group;
      const bool is_new = first != group.first;
      group = {first, group.mask * !is_new | 1u << (row - first)};
      count += is_new;
      groups_[count - 1] = group;
    }
    node.groups = groups_.data();
    node.group_count = count;
  }

  /// Finds a row in each cache line of a rank column that the node reads.
  void find_cache_lines(const NodeView& node) {
    n_lines_ = 0;
    for (Index i = 0, previous = -1; i < node.group_count && n_lines_ < max_lines; ++i) {
      const Index line = node.groups[i].first / Ranks<Rank>::per_line;
      lines_[n_lines_] = node.groups[i].first;
      n_lines_ += line != previous;
      previous = line;
    }
  }

  static constexpr int max_lines = 32;  // the hardware prefetcher covers the rest

  const SplitKernels<typename Criterion::Statistics>& kernels_ = Criterion::get_kernels();
  const Ranks<Rank>& ranks_;
  Index max_features_, n_drawn_ = 0, rows_since_poll_ = 0;
  std::vector<std::int32_t> features_;
  AlignedVector<std::int32_t> keys_;
  std::vector<RowGroup> groups_;
  std::int32_t lines_[max_lines] = {};
  int n_lines_ = 0;
};

}  // namespace forgecore::forest
