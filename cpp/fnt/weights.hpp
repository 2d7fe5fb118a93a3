#pragma once

#include "base/thread_pool.hpp"

namespace forgecore::fnt {

// Every matrix has a column for each padded sample. Tree t has bag t / bit count and bit t % bit count.

/// Each tree's sample weights: its bag, scaled so that both values of its bit have equal weight and the sum is 1.
void compute_balanced_weights(MatrixView<const float> bags, MatrixView<const float> bits, MatrixView<float> out,
                              ThreadPool& pool);

/// Each tree's weights × (its bit's residual - the weighted mean of that residual).
void compute_contrasts(MatrixView<const float> weights, MatrixView<const float> residuals, MatrixView<float> out,
                       ThreadPool& pool);

}  // namespace forgecore::fnt
