#include "forest/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace forgecore::forest {

Sampler::Sampler(const Samples& samples, const GrowOptions& options) : samples_(samples), options_(options) {
  const Index n_rows = std::ssize(samples.y);
  std::vector<double> weight(n_rows);
  std::vector<double> group_weight(samples.groups.empty() ? n_rows : std::ranges::max(samples.groups) + 1);
  for (Index row = 0; row < n_rows; ++row) {
    weight[row] =
        samples.class_weight[samples.y[row]] * (samples.sample_weight.empty() ? 1 : samples.sample_weight[row]);
    group_weight[get_group(row)] = std::max(group_weight[get_group(row)], weight[row]);
  }
  const double total = std::reduce(weight.begin(), weight.end());
  require(std::ranges::min(weight) >= 0 && total > 0 && std::isfinite(total),
          "`class_weight` and `sample_weight` must be finite, not negative and not all zero.");

  if (options.bootstrap) {
    is_uniform_ = std::ranges::min(group_weight) == std::ranges::max(group_weight);
    std::partial_sum(group_weight.begin(), group_weight.end(), std::back_inserter(cumulative_weight_));
    for (Index row = 0; row < n_rows; ++row) {
      const double largest = group_weight[get_group(row)];
      row_weight_.push_back(largest > 0 ? weight[row] / largest : 1);
    }
  } else {
    row_weight_.assign(samples.sample_weight.begin(), samples.sample_weight.end());
  }
  if (std::ranges::all_of(row_weight_, [](double value) { return value == 1; })) row_weight_.clear();
}

TreeSample Sampler::draw_sample(const std::uint8_t* training_mask, std::uint8_t* in_bag, Random& random) const {
  std::vector<std::int32_t> count = draw_counts(random);
  for (Index row = 0; row < std::ssize(count); ++row) count[row] *= training_mask[row] != 0;
  subsample_classes(count, random);
  if (in_bag) std::ranges::transform(count, in_bag, [](std::int32_t value) { return value > 0; });
  std::vector<float> class_weight = compute_class_weights(count);
  for (Index row = 0; row < std::ssize(count); ++row) {
    count[row] *= class_weight[samples_.y[row]] > 0 && (row_weight_.empty() || row_weight_[row] > 0);
  }
  return {std::move(count), std::move(class_weight), row_weight_};
}

Index Sampler::draw_group(Random& random) const {
  if (is_uniform_) return random.below(std::ssize(cumulative_weight_));
  const double point = static_cast<double>(random.next() >> 12) * 0x1p-52 * cumulative_weight_.back();
  return std::upper_bound(cumulative_weight_.begin(), cumulative_weight_.end() - 1, point) - cumulative_weight_.begin();
}

std::vector<std::int32_t> Sampler::draw_counts(Random& random) const {
  if (!options_.bootstrap) return std::vector<std::int32_t>(samples_.y.size(), 1);
  std::vector<std::int32_t> group_count(cumulative_weight_.size());
  for (Index i = 0; i < std::ssize(group_count); ++i) ++group_count[draw_group(random)];
  if (samples_.groups.empty()) return group_count;
  std::vector<std::int32_t> count(samples_.y.size());
  std::ranges::transform(samples_.groups, count.begin(), [&](std::int32_t group) { return group_count[group]; });
  return count;
}

/// Drops rows at random until no class has more than `max_class_rows`.
void Sampler::subsample_classes(std::span<std::int32_t> count, Random& random) const {
  const auto y = samples_.y;
  std::vector<Index> remaining_rows(samples_.class_weight.size());
  std::vector<Index> remaining_quota(remaining_rows.size(), options_.max_class_rows);
  for (Index row = 0; row < std::ssize(y); ++row) remaining_rows[y[row]] += count[row] > 0;
  if (std::ranges::max(remaining_rows) <= options_.max_class_rows) return;
  for (Index row = 0; row < std::ssize(y); ++row) {
    if (count[row] == 0) continue;
    const bool is_kept = random.below(remaining_rows[y[row]]--) < remaining_quota[y[row]];
    remaining_quota[y[row]] -= is_kept;
    count[row] *= is_kept;
  }
}

/// Scaled to at most 1, so that products of weights stay within a float's range.
std::vector<float> Sampler::compute_class_weights(std::span<const std::int32_t> count) const {
  std::vector<double> weight(samples_.class_weight.begin(), samples_.class_weight.end());
  if (options_.bootstrap) std::ranges::fill(weight, !options_.balance_each_tree);
  if (options_.bootstrap && options_.balance_each_tree) {
    for (Index row = 0; row < std::ssize(count); ++row) {
      weight[samples_.y[row]] += count[row] * (row_weight_.empty() ? 1 : row_weight_[row]);
    }
    for (double& value : weight) value = value > 0 ? 1 / value : 0;
  }
  const double largest = std::ranges::max(weight);
  std::vector<float> scaled;
  for (const double value : weight) scaled.push_back(static_cast<float>(value / largest));
  return scaled;
}

}  // namespace forgecore::forest
