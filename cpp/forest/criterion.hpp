#pragma once

#include <bit>
#include <concepts>

#include "forest/kernels.hpp"
#include "forest/samples.hpp"

namespace forgecore::forest {

/// Integers up to this are exact in a float.
inline constexpr Index max_exact_count = 1 << 24;

inline int count_bits(Index value) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(value))); }

/// A leaf's value for one output column.
struct Vote {
  std::int32_t column;
  float value;
};

/// Valid until the criterion summarises another node.
template <class Statistics>
struct NodeSummary {
  Statistics statistics;     ///< the input of the criterion's scan kernel
  const std::int32_t* tags;  ///< for each row, the low bits of its sort key, which that kernel decodes
  int tag_bits;
  bool has_unique_tags;
  bool is_pure;
  float score;          ///< a split lowers the weighted impurity by its children's scores less its own
  float perfect_score;  ///< a kernel score at which the search can stop, because no split is better
};

/// The split rule: all that growing a tree knows about the outcome. One per worker. `append_leaf_votes` refers to the
/// node last summarised. The vector half of a criterion is an accumulator in `kernels.cpp`.
template <class T>
concept SplitCriterion =
    requires(T criterion, std::span<const std::int32_t> rows, const TreeSample& sample, std::vector<Vote>& votes) {
      { T::get_kernels() } -> std::same_as<const SplitKernels<typename T::Statistics>&>;
      { criterion.summarise_node(rows, sample) } -> std::same_as<NodeSummary<typename T::Statistics>>;
      criterion.append_leaf_votes(votes);
    };

}  // namespace forgecore::forest
