#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace forgecore::forest {

/// The training samples, apart from their features.
struct Samples {
  std::span<const std::int32_t> y;
  std::span<const double> class_weight;
  std::span<const double> sample_weight;  ///< empty if all are equal
  std::span<const std::int32_t> groups;   ///< numbered from 0; empty if all rows are independent
};

/// The training set of one tree. A row's weight is count × class_weight × row_weight.
struct TreeSample {
  std::vector<std::int32_t> count;  ///< each row's multiplicity
  std::vector<float> class_weight;
  std::span<const double> row_weight;  ///< empty if all are 1
};

}  // namespace forgecore::forest
