#pragma once

#include <span>

#include "base/thread_pool.hpp"

namespace forgecore::scaling {

/// knots[j][k] = the mean of the j-th chosen column's values of ranks `starts[k]` to `stops[k] - 1`. The bins must
/// rise. A bin of tied values would reproduce their value, so each non-zero mean is moved by 1/256 of its distance to
/// the nearest different one: upwards, or downwards if it is the highest. Equal means stay equal.
void average_rank_bins(DataView x, std::span<const Index> columns, std::span<const Index> starts,
                       std::span<const Index> stops, MatrixView<float> knots, ThreadPool& pool);

/// Maps each chosen column through the broken line that gives its k-th knot the k-th score. Equal knots share the
/// mean normal score of their ranks, and the line is flat beyond the outer knots.
void interpolate_scores(DataView x, std::span<const Index> columns, MatrixView<const float> knots,
                        std::span<const float> scores, StridedView<float> out, ThreadPool& pool);

}  // namespace forgecore::scaling
