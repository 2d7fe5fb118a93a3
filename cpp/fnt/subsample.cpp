#include "fnt/subsample.hpp"

#include <algorithm>

namespace forgecore::fnt {

Subsample::Subsample(const TrainingSet& source, float min_weight, Random random) : source_(source) {
  // Systematic sampling: a sample is kept when the cumulative weight passes a multiple of `min_weight`.
  float remainder = random.uniform() * min_weight;
  for (Index i = 0; i < source.x.cols; ++i) {
    remainder += std::min(source.weight[i], min_weight);
    if (remainder < min_weight || source.weight[i] == 0) continue;
    remainder -= min_weight;
    samples_.push_back(i);
    target_.push_back(source.target[i]);
    weight_.push_back(std::max(source.weight[i], min_weight));
  }
}

TrainingSet Subsample::gather_columns() {
  const Index column_count = std::ssize(source_.candidates), padded_count = round_up(get_sample_count(), row_multiple);
  target_.resize(padded_count);
  weight_.resize(padded_count);
  x_.resize(column_count * padded_count);
  candidates_.resize(column_count);
  for (std::int32_t j = 0; j < column_count; ++j) {
    const float* column = source_.x[source_.candidates[j].column];
    std::ranges::transform(samples_, x_.data() + j * padded_count, [=](Index i) { return column[i]; });
    candidates_[j] = {j, source_.candidates[j].score};
  }
  return {{x_.data(), column_count, padded_count}, target_.data(), weight_.data(), candidates_};
}

}  // namespace forgecore::fnt
