#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "loss/loss.hpp"

namespace forgecore::loss {

/// Multinomial cross-entropy. `codes` holds each sample's class index.
class SoftmaxLoss final : public Loss {
 public:
  explicit SoftmaxLoss(std::span<const std::int32_t> codes) : codes_(codes.begin(), codes.end()) {}

  void check_shape(Index sample_count, Index output_count) const override {
    require(std::ssize(codes_) == sample_count, "codes must have one value for each sample.");
    require_indices(codes_, output_count, "codes must be in [0, number of outputs).");
  }

  double compute(const Batch<float>& batch) const override { return compute_batch(batch); }
  double compute(const Batch<double>& batch) const override { return compute_batch(batch); }

  void compute_curvature(const Batch<float>& batch, const Curvature& curvature) const override {
    constexpr float min_variance = 1e-6f;  // bounds the Newton step where a probability rounds to 0 or 1
    for (Index row = 0; row < batch.scores.rows; ++row) {
      const float scale = batch.get_weight(row) * batch.gradient_scale, root = std::sqrt(scale);
      const Index code = codes_[batch.rows[row]];
      for (Index c = 0; c < batch.scores.cols; ++c) {
        const float probability = batch.gradient(row, c) / scale + (c == code);
        curvature.diagonal(row, c) = scale * std::max(probability * (1 - probability), min_variance);
        curvature.coupling(row, c) = probability < min_variance ? 0 : root * probability;
      }
    }
  }

  bool is_shift_invariant() const override { return true; }

 private:
  template <class T>
  double compute_batch(const Batch<T>& batch) const {
    const auto scores = batch.scores;
    const auto gradient = batch.gradient;
    double total = 0;
    for (Index row = 0; row < scores.rows; ++row) {
      const T weight = batch.get_weight(row), scale = weight * batch.gradient_scale;
      T max_score = scores(row, 0), sum = 0;
      for (Index c = 1; c < scores.cols; ++c) max_score = std::max(max_score, scores(row, c));
      for (Index c = 0; c < scores.cols; ++c) sum += gradient(row, c) = std::exp(scores(row, c) - max_score);
      for (Index c = 0; c < scores.cols; ++c) gradient(row, c) *= scale / sum;
      const Index code = codes_[batch.rows[row]];
      gradient(row, code) -= scale;
      total += weight * (std::log(sum) - (scores(row, code) - max_score));
    }
    return total;
  }

  std::vector<std::int32_t> codes_;
};

}  // namespace forgecore::loss
