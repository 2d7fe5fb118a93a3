#include "forest/wide_keys.hpp"

#include <algorithm>
#include <vector>

namespace forgecore::forest {

template <class Rank>
void sort_wide_keys(const NodeView& node, const Rank* column, std::int32_t* keys, Index stride) {
  std::vector<std::int64_t> sorted(node.n_rows);
  for (Index i = 0; i < node.n_rows; ++i) sorted[i] = std::int64_t{column[node.rows[i]]} << 32 | node.tags[i];
  std::ranges::sort(sorted);
  std::int32_t parity = 0;
  for (Index i = 0; i < node.n_rows; ++i) {
    parity ^= i > 0 && sorted[i] >> 32 != sorted[i - 1] >> 32;
    keys[i * stride] = parity << node.tag_bits | static_cast<std::int32_t>(sorted[i]);
  }
}

template void sort_wide_keys(const NodeView&, const std::uint16_t*, std::int32_t*, Index);
template void sort_wide_keys(const NodeView&, const std::uint32_t*, std::int32_t*, Index);

}  // namespace forgecore::forest
