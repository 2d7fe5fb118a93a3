#pragma once

#include <span>

#include "base/thread_pool.hpp"

namespace forgecore::scaling {

/// The mean and standard deviation of each chosen column. A constant column gets a deviation of 1.
void column_moments(DataView x, std::span<const Index> columns, std::span<double> mean, std::span<double> deviation,
                    ThreadPool& pool);

/// The chosen columns as z-scores, (rows, columns), limited to ±1e6 so that no later product overflows.
void z_scores(DataView x, std::span<const Index> columns, std::span<const double> mean,
              std::span<const double> deviation, StridedView<float> out, ThreadPool& pool);

}  // namespace forgecore::scaling
