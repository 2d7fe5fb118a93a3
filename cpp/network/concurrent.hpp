#pragma once

#include "network/train.hpp"

namespace forgecore::network {

/// One network to train on some rows and columns of a shared matrix.
struct TrainingTask {
  const Mask& mask;
  WeightsView<const float> initial;
  std::span<const Index> inputs;  ///< each vertex's column
  std::span<const float> gain;    ///< each vertex's input is multiplied by this
  std::span<const double> sample_weights;
  MatrixView<const std::int32_t> order;  ///< as in `TrainingData`
  TrainOptions options;
  std::span<const Index> left_out_rows;
  WeightsView<float> trained;         ///< output
  MatrixView<float> left_out_logits;  ///< output, (left-out rows, outputs)
};

/// Trains the networks concurrently and returns each one's loss curve. Each has one thread, which needs no
/// synchronisation; those left over after the last full round share all threads.
std::vector<std::vector<double>> train_concurrently(std::span<const TrainingTask> tasks, DataView x,
                                                    const loss::Loss& loss, ThreadPool& pool);

}  // namespace forgecore::network
