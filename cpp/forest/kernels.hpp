#pragma once

#include <cstdint>

#include "base/isa.hpp"
#include "base/views.hpp"

namespace forgecore::forest {

/// Candidate features are scored this many at a time on every instruction set.
inline constexpr int block_size = 16;

inline constexpr int rows_per_group = 8;

/// The consecutive rows from `first`, a multiple of `rows_per_group`. Bit k of `mask` is set if row `first + k` is in
/// the node.
struct RowGroup {
  std::int32_t first;
  std::uint32_t mask;
};

/// A node's rows, in ascending order, ready to be sorted by any feature. A row's sort key is `rank << tag_bits | tag`.
struct NodeView {
  const std::int32_t *rows, *tags;
  Index n_rows, min_leaf;
  int tag_bits;
  bool has_wide_keys;                ///< the keys exceed 31 bits; the tags must then be unique
  const RowGroup* groups = nullptr;  ///< those that hold `rows`
  Index group_count = 0;
};

/// A row's tag is `payload << class_bits | class`, where `class` numbers the classes present in the node. The payload
/// is an index into `row_count`, or if that is null, the row's multiplicity less 1.
///
/// A split's score is Σ_c L_c² / L + Σ_c R_c² / R over the class weights on the left and right.
struct GiniStatistics {
  int class_bits, n_classes;
  const float* class_count;
  const float* class_weight;  ///< null if all are 1, as they are with `row_count`
  const float* row_count;
  double* scratch;  ///< for n_classes values
};

/// Each candidate's best split. The score is largest where the impurity is smallest, and 0 if there is no valid split.
struct BlockSplits {
  alignas(64) float score[block_size];
  alignas(64) std::int32_t last_left_rank[block_size];
};

/// Exact best splits of `block_size` rank columns, which fill whole cache lines. `keys` is aligned scratch for
/// 2 × (n_rows + 1, block_size) values.
template <class Statistics>
struct SplitKernels {
  template <class Rank>
  using Kernel = void (*)(const NodeView& node, const Statistics& statistics, const Rank* const* columns,
                          std::int32_t* keys, BlockSplits& out);
  Kernel<std::uint16_t> split_ranks16;
  Kernel<std::uint32_t> split_ranks32;
};

struct Kernels {
  SplitKernels<GiniStatistics> gini;
};

FORGECORE_DECLARE_KERNELS(Kernels)

}  // namespace forgecore::forest
