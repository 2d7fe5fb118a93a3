#pragma once

#include "base/random.hpp"
#include "forest/grow.hpp"

namespace forgecore::forest {

/// Draws each tree's rows and weights, by the rules that `grow` documents.
class Sampler {
 public:
  Sampler(const Samples& samples, const GrowOptions& options);

  /// `training_mask` has an entry for each row. `in_bag` receives one for each row, unless it is null.
  TreeSample draw_sample(const std::uint8_t* training_mask, std::uint8_t* in_bag, Random& random) const;

 private:
  Index get_group(Index row) const { return samples_.groups.empty() ? row : samples_.groups[row]; }
  Index draw_group(Random& random) const;
  std::vector<std::int32_t> draw_counts(Random& random) const;
  void subsample_classes(std::span<std::int32_t> count, Random& random) const;
  std::vector<float> compute_class_weights(std::span<const std::int32_t> count) const;

  Samples samples_;
  const GrowOptions& options_;
  std::vector<double> cumulative_weight_;  // of the groups
  bool is_uniform_ = true;                 // all groups have the same draw probability
  std::vector<double> row_weight_;
};

}  // namespace forgecore::forest
