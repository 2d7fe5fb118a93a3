#pragma once

#include <algorithm>
#include <vector>

#include "base/aligned.hpp"
#include "linear/kernels.hpp"
#include "loss/loss.hpp"

namespace forgecore::linear {

/// Outputs × padded samples.
class SampleMatrix {
 public:
  SampleMatrix(Index output_count, Index size) : values_(output_count * size), size_(size) {}

  float* operator[](Index output) { return values_.data() + output * size_; }
  const float* operator[](Index output) const { return values_.data() + output * size_; }
  Index size() const { return size_; }
  Index get_output_count() const { return std::ssize(values_) / size_; }
  void fill_zeros() { std::ranges::fill(values_, 0.f); }

 private:
  AlignedVector<float> values_;
  Index size_;
};

/// The weighted mean of a loss over the samples of positive weight. The derivatives of all other samples are zero, so
/// fits on different rows share one matrix.
class TrainingLoss {
 public:
  /// `weights` sum to 1, and must outlive this object.
  TrainingLoss(const loss::Loss& loss, std::span<const double> weights, Index output_count)
      : loss_(loss), weights_(weights), output_count_(output_count) {
    for (std::int32_t row = 0; row < std::ssize(weights); ++row) {
      if (weights[row] > min_weight) rows_.push_back(row);
    }
    require(!rows_.empty(), "Each training mask must have a sample of positive weight.");
    for (auto* buffer : {&scores_, &gradient_, &diagonal_, &coupling_}) buffer->resize(rows_.size() * output_count);
  }

  double compute(const SampleMatrix& scores, SampleMatrix& gradient) {
    for (Index k = 0, i = 0; k < output_count_; ++k) {
      for (const auto row : rows_) scores_[i++] = scores[k][row];
    }
    const double value = loss_.compute(get_batch());
    scatter_rows(gradient_, gradient);
    return value;
  }

  /// At the scores of the last `compute`.
  void compute_curvature(SampleMatrix& diagonal, SampleMatrix& coupling) {
    loss_.compute_curvature(get_batch(), {get_view(diagonal_.data()), get_view(coupling_.data())});
    scatter_rows(diagonal_, diagonal);
    scatter_rows(coupling_, coupling);
  }

 private:
  static constexpr double min_weight = 1e-30;  // a smaller one has derivatives that underflow in float

  template <class T>
  StridedView<T> get_view(T* data) const {
    return {data, std::ssize(rows_), output_count_, 1, std::ssize(rows_)};
  }

  loss::Batch<float> get_batch() {
    return {rows_, weights_, get_view<const float>(scores_.data()), get_view(gradient_.data()), 1};
  }

  void scatter_rows(const std::vector<float>& values, SampleMatrix& out) const {
    for (Index k = 0, i = 0; k < output_count_; ++k) {
      for (const auto row : rows_) out[k][row] = values[i++];
    }
  }

  const loss::Loss& loss_;
  std::span<const double> weights_;
  Index output_count_;
  std::vector<std::int32_t> rows_;
  std::vector<float> scores_, gradient_, diagonal_, coupling_;
};

}  // namespace forgecore::linear
