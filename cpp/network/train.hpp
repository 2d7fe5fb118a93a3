#pragma once

#include "base/thread_pool.hpp"
#include "loss/loss.hpp"
#include "network/weights.hpp"

namespace forgecore::network {

struct TrainOptions {
  Index batch_size;
  double learning_rate;
  float dropout;
  double target_loss;  ///< training ends after an epoch whose mean loss is at most this
  std::uint64_t seed;
};

struct TrainingData {
  MatrixView<const float> x;  ///< (samples, vertices)
  const loss::Loss& loss;
  std::span<const double> sample_weights;  ///< empty if every weight is 1
  MatrixView<const std::int32_t> order;    ///< each row lists the samples of one epoch; its last batch may be short
};

/// Minimises the weighted loss with Adam (β = 0.9 and 0.999, ε = 1e-8) and returns each epoch's mean loss.
std::vector<double> train(const Mask& mask, Weights& weights, const TrainingData& data, const TrainOptions& options,
                          ThreadPool& pool);

}  // namespace forgecore::network
