#pragma once

#include "forest/kernels.hpp"

namespace forgecore::forest {

/// The scalar sort for a node whose ranks and tags do not fit in one 31-bit key. Writes the sorted keys `stride` apart,
/// with the rank replaced by one bit that flips wherever the rank changes.
template <class Rank>
void sort_wide_keys(const NodeView& node, const Rank* column, std::int32_t* keys, Index stride);

}  // namespace forgecore::forest
