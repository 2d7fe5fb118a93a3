#pragma once

#include "base/aligned.hpp"
#include "fnt/grammar.hpp"

namespace forgecore::fnt {

/// What one tree learns from: a target and a weight for each padded sample of `x`, and its candidate leaves, if any.
struct TrainingSet {
  Columns x;
  const float *target, *weight;
  std::span<const Candidate> candidates;
};

/// A subset of a training set's samples, on which the weighted error is an unbiased estimate of the error on all.
class Subsample {
 public:
  /// Rounds each weight below `min_weight` at random to 0 or to `min_weight`, and keeps the samples with a weight.
  Subsample(const TrainingSet& source, float min_weight, Random random);

  Index get_sample_count() const { return std::ssize(samples_); }

  /// Copies the kept samples of the candidate columns: column j of the result is `source.candidates[j].column`.
  TrainingSet gather_columns();

 private:
  TrainingSet source_;
  std::vector<Index> samples_;
  AlignedVector<float> x_, target_, weight_;
  std::vector<Candidate> candidates_;
};

}  // namespace forgecore::fnt
