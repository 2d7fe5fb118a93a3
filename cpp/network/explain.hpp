#pragma once

#include "base/thread_pool.hpp"
#include "network/weights.hpp"

namespace forgecore::network {

/// DeepLIFT's rescale rule, measured from an input of zeros: a backward pass in which each ReLU's slope is that of its
/// secant from the zero input to this one.
///
/// `out` (samples, vertices) gets each vertex's multiplier for the output Σ `contrast` × logits, where `contrast` is
/// (samples, classes). The multipliers times x (W ⊙ A) add up to the change in that output, with no integration error.
void compute_vertex_multipliers(const Mask& mask, const Weights& weights, MatrixView<const float> x,
                                MatrixView<const float> contrast, MatrixView<float> out, ThreadPool& pool);

/// A network whose vertices are the columns `inputs` of a shared matrix.
struct EnsembleMember {
  const Mask& mask;
  WeightsView<const float> parameters;
  std::span<const Index> inputs;
};

/// Adds each network's input multipliers, (W ⊙ A) times its vertex multipliers, to `out`, which has the shape of `x`.
/// Fastest if both are stored by column.
void add_input_multipliers(std::span<const EnsembleMember> members, DataView x, MatrixView<const float> contrast,
                           StridedView<float> out, ThreadPool& pool);

/// For each column, the sums over the samples of `multipliers` and of |multipliers × x|. Both are (columns, samples).
void sum_attributions(MatrixView<const float> multipliers, MatrixView<const float> x, std::span<double> multiplier_sums,
                      std::span<double> magnitude_sums, ThreadPool& pool);

}  // namespace forgecore::network
