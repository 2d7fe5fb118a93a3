#pragma once

#include <algorithm>
#include <cmath>

#include "forest/criterion.hpp"

namespace forgecore::forest {

/// Gini impurity. A node's score is Σ_c w_c² / w over its class weights, and a leaf outputs the fractions w_c / w.
class GiniCriterion {
 public:
  using Statistics = GiniStatistics;

  explicit GiniCriterion(const Samples& samples)
      : y_(samples.y),
        tags_(y_.size()),
        class_index_(samples.class_weight.size(), -1),
        scratch_(samples.class_weight.size()) {}

  static const SplitKernels<Statistics>& get_kernels() { return kernels().gini; }

  NodeSummary<Statistics> summarise_node(std::span<const std::int32_t> rows, const TreeSample& sample) {
    const std::int32_t max_count = count_classes(rows, sample);
    const Index n_rows = std::ssize(rows);
    const int n_classes = static_cast<int>(labels_.size()), class_bits = count_bits(n_classes - 1);
    const bool has_row_weights = !sample.row_weight.empty();
    for (Index i = 0; i < n_rows; ++i) {
      const std::int32_t payload = has_row_weights ? static_cast<std::int32_t>(i) : sample.count[rows[i]] - 1;
      tags_[i] = payload << class_bits | class_index_[y_[rows[i]]];
    }
    if (has_row_weights) {
      convert_weights_to_counts(rows, sample);
    } else {
      for (int c = 0; c < n_classes; ++c) class_total_[c] = double{class_count_[c]} * class_weight_[c];
    }
    for (const std::int32_t label : labels_) class_index_[label] = -1;

    double squares = 0, kernel_total = 0;
    total_ = 0;
    for (int c = 0; c < n_classes; ++c) {
      total_ += class_total_[c];
      squares += class_total_[c] * class_total_[c];
      kernel_total += double{class_count_[c]} * class_weight_[c];
    }
    const bool has_class_weights = std::ranges::any_of(class_weight_, [](float weight) { return weight != 1; });
    return {.statistics = {.class_bits = class_bits,
                           .n_classes = n_classes,
                           .class_count = class_count_.data(),
                           .class_weight = has_class_weights ? class_weight_.data() : nullptr,
                           .row_count = has_row_weights ? row_count_.data() : nullptr,
                           .scratch = scratch_.data()},
            .tags = tags_.data(),
            .tag_bits = class_bits + count_bits(has_row_weights ? n_rows - 1 : max_count - 1),
            .has_unique_tags = has_row_weights,
            .is_pure = n_classes == 1,
            .score = static_cast<float>(squares / total_),
            // Two pure children score `kernel_total`. One misclassified row lowers the score by about its weight.
            .perfect_score = static_cast<float>(kernel_total - 0.5 * std::ranges::min(class_weight_))};
  }

  void append_leaf_votes(std::vector<Vote>& votes) const {
    for (Index c = 0; c < std::ssize(labels_); ++c) {
      votes.push_back({labels_[c], static_cast<float>(class_total_[c] / total_)});
    }
  }

 private:
  /// Numbers the classes that are present, so that deep nodes use the faster few-class kernels. Returns the largest
  /// multiplicity of a row.
  std::int32_t count_classes(std::span<const std::int32_t> rows, const TreeSample& sample) {
    labels_.clear();
    class_count_.clear();
    class_weight_.clear();
    std::int32_t max_count = 1;
    for (const std::int32_t row : rows) {
      std::int32_t& index = class_index_[y_[row]];
      if (index < 0) {
        index = static_cast<std::int32_t>(labels_.size());
        labels_.push_back(y_[row]);
        class_count_.push_back(0);
        class_weight_.push_back(sample.class_weight[y_[row]]);
      }
      class_count_[index] += static_cast<float>(sample.count[row]);
      max_count = std::max(max_count, sample.count[row]);
    }
    class_total_.resize(labels_.size());
    return max_count;
  }

  /// Scales the node's weights to positive integers that fill a float's significand. Their sums are then exact, so
  /// the right child's weight, a difference, suffers no cancellation. Leaf votes use the unrounded `class_total_`.
  void convert_weights_to_counts(std::span<const std::int32_t> rows, const TreeSample& sample) {
    const auto get_weight = [&](std::int32_t row) {
      return sample.row_weight[row] * sample.count[row] * sample.class_weight[y_[row]];
    };
    std::ranges::fill(class_total_, 0);
    std::ranges::fill(class_count_, 0);
    std::ranges::fill(class_weight_, 1);
    double total = 0;
    for (const std::int32_t row : rows) {
      class_total_[class_index_[y_[row]]] += get_weight(row);
      total += get_weight(row);
    }
    const auto capacity = static_cast<double>(max_exact_count - std::ssize(rows));  // rounding adds up to 1 a row
    row_count_.clear();
    for (const std::int32_t row : rows) {
      row_count_.push_back(static_cast<float>(std::max(1.0, std::rint(get_weight(row) / total * capacity))));
      class_count_[class_index_[y_[row]]] += row_count_.back();
    }
  }

  std::span<const std::int32_t> y_;
  std::vector<std::int32_t> tags_;
  std::vector<std::int32_t> class_index_;  // each label's index in `labels_`, or -1
  std::vector<double> scratch_;
  std::vector<float> row_count_;

  // Of the classes in the current node.
  std::vector<std::int32_t> labels_;
  std::vector<float> class_count_, class_weight_;
  std::vector<double> class_total_;
  double total_ = 0;
};

}  // namespace forgecore::forest
