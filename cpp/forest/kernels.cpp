// Split search with one candidate feature in each SIMD lane: gather the node's ranks, sort them, scan the splits.
#include "forest/kernels.hpp"

#include "base/shorts.hpp"
#include "forest/wide_keys.hpp"
#include "sorting/network.hpp"

namespace forgecore::forest {
namespace {

static_assert(rows_per_group == segment_lanes);

/// Writes the keys of `lanes` columns, with one load and one store for each rank.
void gather_keys(const NodeView& node, const std::uint32_t* const* columns, Ints* keys) {
  const Index n = node.n_rows;
  const std::int32_t *rows = node.rows, *tags = node.tags;
  constexpr int group = lanes < 8 ? lanes : 8;  // as many column pointers as stay in registers
  for (int first = 0; first < lanes; first += group) {
    const std::uint32_t* column[group];
    for (int k = 0; k < group; ++k) column[k] = columns[first + k];
    // Volatile, or compilers build a vector by slow lane inserts where plain stores are twice as fast.
    volatile std::int32_t* key = reinterpret_cast<std::int32_t*>(keys) + first;
    for (Index i = 0; i < n; ++i, key += lanes) {
      const Index row = rows[i];
      FORGECORE_UNROLL
      for (int k = 0; k < group; ++k) key[k] = column[k][row];
    }
  }
  const int shift = node.tag_bits;
  for (Index i = 0; i < n; ++i) keys[i] = keys[i] << shift | Ints(tags[i]);
}

/// Writes the node's ranks in `short_lanes` columns, and returns whether they fit in 16 bits together with a tag.
bool gather_ranks(const NodeView& node, const std::uint16_t* const* columns, Shorts* ranks) {
  Shorts used_bits(0);
  for (const RowGroup *group = node.groups, *end = group + node.group_count; group < end; ++group) {
    const auto [first, mask] = *group;
    Shorts rows[rows_per_group];
    FORGECORE_UNROLL
    for (int k = 0; k < rows_per_group; ++k) rows[k] = load_segments(columns + k, first);
    transpose_segments(rows);
    FORGECORE_UNROLL
    for (int k = 0; k < rows_per_group; ++k) {
      // Stored always and kept only for a row of the node, which no branch predictor could foresee.
      *ranks = rows[k];
      ranks += mask >> k & 1;
      used_bits |= rows[k];
    }
  }
  if (node.tag_bits >= 16) return false;
  return xsimd::all((used_bits & Shorts(static_cast<std::int16_t>(0xffff0000 >> node.tag_bits))) == Shorts(0));
}

/// Scans the sorted keys of all lanes at once, and writes each lane's best score and the last key left of that split.
/// An `Accumulator` starts with every row on the right, and has `move_left(keys)` and `compute_score()`.
template <class Accumulator, class Statistics>
void scan_lanes(const NodeView& node, const Statistics& statistics, const Ints* keys, float* score,
                std::int32_t* last_left_key) {
  Accumulator accumulator(node, statistics);
  const Ints tag_mask((1 << node.tag_bits) - 1);
  Floats best(0.f);
  Ints best_key(0);
  for (Index i = 0; i < node.n_rows - node.min_leaf; ++i) {
    const Ints key = keys[i];
    accumulator.move_left(key);
    if (i + 1 < node.min_leaf) continue;
    const auto is_rank_boundary = xsimd::batch_bool_cast<float>((key ^ keys[i + 1]) > tag_mask);
    const Floats candidate = xsimd::select(is_rank_boundary, accumulator.compute_score(), Floats(0.f));
    best_key = xsimd::select(xsimd::batch_bool_cast<std::int32_t>(candidate > best), key, best_key);
    best = xsimd::max(best, candidate);
  }
  best.store_aligned(score);
  best_key.store_aligned(last_left_key);
}

enum class Weighting { none, by_class, by_row };

/// Its cost per row grows with `Classes`. Counts are integers, so no rounding error accumulates.
template <int Classes, Weighting weighting>
class GiniAccumulator {
 public:
  FORGECORE_INLINE GiniAccumulator(const NodeView& node, const GiniStatistics& statistics)
      : class_mask_((1 << statistics.class_bits) - 1),
        payload_mask_(Ints((1 << node.tag_bits) - 1) ^ class_mask_),
        payload_unit_(1.f / static_cast<float>(1 << statistics.class_bits)),
        class_bits_(statistics.class_bits),
        row_count_(statistics.row_count) {
    for (int c = 0; c < Classes; ++c) {
      left_[c] = 0.f;
      total_[c] = c < statistics.n_classes ? statistics.class_count[c] : 0.f;
      weight_[c] = has_class_weights && c < statistics.n_classes ? statistics.class_weight[c] : 0.f;
      n_total_ += total_[c];
    }
  }

  FORGECORE_INLINE void move_left(Ints key) {
    const Ints label = key & class_mask_, payload = key & payload_mask_;
    const Floats count = weighting == Weighting::by_row
                             ? Floats::gather(row_count_, payload >> class_bits_)
                             : xsimd::fma(xsimd::to_float(payload), payload_unit_, Floats(1.f));
    n_left_ += count;
    FORGECORE_UNROLL
    for (int c = 0; c < Classes; ++c) {
      const auto in_class = xsimd::batch_bool_cast<float>(label == Ints(c));
      left_[c] = Classes == 2 && c == 1 ? n_left_ - left_[0] : xsimd::select(in_class, left_[c] + count, left_[c]);
    }
  }

  FORGECORE_INLINE Floats compute_score() const {
    Floats squares_left(0.f), squares_right(0.f);
    Floats sum_left = has_class_weights ? 0.f : n_left_, sum_right = has_class_weights ? 0.f : n_total_ - n_left_;
    FORGECORE_UNROLL
    for (int c = 0; c < Classes; ++c) {
      Floats left = left_[c], right = total_[c] - left;
      if constexpr (has_class_weights) {
        sum_left += left *= weight_[c];
        sum_right += right *= weight_[c];
      }
      squares_left = xsimd::fma(left, left, squares_left);
      squares_right = xsimd::fma(right, right, squares_right);
    }
    return divide(xsimd::fma(squares_left, sum_right, squares_right * sum_left), sum_left * sum_right);
  }

 private:
  static constexpr bool has_class_weights = weighting == Weighting::by_class;

  Floats left_[Classes], total_[Classes], weight_[Classes], n_left_ = 0.f, n_total_ = 0.f;
  Ints class_mask_, payload_mask_;
  Floats payload_unit_;
  int class_bits_;
  const float* row_count_;
};

/// One lane, at a cost per row that does not depend on the number of classes.
void scan_gini_lane(const NodeView& node, const GiniStatistics statistics, const std::int32_t* keys, float& score,
                    std::int32_t& last_left_key) {
  const auto get_weight = [&](int c) { return statistics.class_weight ? double{statistics.class_weight[c]} : 1.0; };
  double* left = statistics.scratch;
  double squares_left = 0, squares_right = 0, sum_left = 0, sum_right = 0, best = 0;
  for (int c = 0; c < statistics.n_classes; ++c) {
    const double total = statistics.class_count[c] * get_weight(c);
    left[c] = 0;
    sum_right += total;
    squares_right += total * total;
  }
  const std::int32_t tag_mask = (1 << node.tag_bits) - 1, class_mask = (1 << statistics.class_bits) - 1;
  last_left_key = 0;
  for (Index i = 0; i < node.n_rows - node.min_leaf; ++i) {
    const std::int32_t key = keys[i * lanes], c = key & class_mask, payload = (key & tag_mask) >> statistics.class_bits;
    const double moved = statistics.row_count ? statistics.row_count[payload] : (payload + 1) * get_weight(c);
    squares_left += moved * (2 * left[c] + moved);
    squares_right -= moved * (2 * (statistics.class_count[c] * get_weight(c) - left[c]) - moved);
    left[c] += moved;
    sum_left += moved;
    sum_right -= moved;
    const double numerator = squares_left * sum_right + squares_right * sum_left, denominator = sum_left * sum_right;
    if (numerator > best * denominator && (key ^ keys[(i + 1) * lanes]) > tag_mask && i + 1 >= node.min_leaf) {
      best = numerator / denominator;
      last_left_key = key;
    }
  }
  score = static_cast<float>(best);
}

/// Dispatches to the smallest accumulator that holds the node's classes.
template <int Classes, int... More>
void scan_gini(const NodeView& node, const GiniStatistics& statistics, const std::int32_t* keys, float* score,
               std::int32_t* last_left_key) {
  if (statistics.n_classes <= Classes) {
    auto scan = scan_lanes<GiniAccumulator<Classes, Weighting::none>, GiniStatistics>;
    if (statistics.class_weight) scan = scan_lanes<GiniAccumulator<Classes, Weighting::by_class>, GiniStatistics>;
    if (statistics.row_count) scan = scan_lanes<GiniAccumulator<Classes, Weighting::by_row>, GiniStatistics>;
    scan(node, statistics, reinterpret_cast<const Ints*>(keys), score, last_left_key);
  } else if constexpr (sizeof...(More) > 0) {
    scan_gini<More...>(node, statistics, keys, score, last_left_key);
  } else {
    for (int k = 0; k < lanes; ++k) scan_gini_lane(node, statistics, keys + k, score[k], last_left_key[k]);
  }
}

/// Scans `lanes` columns whose sorted keys are in `keys`, and writes their splits from index `first` of `out`.
template <auto scan, class Statistics>
FORGECORE_INLINE void scan_keys(const NodeView& node, const Statistics& statistics, const Ints* keys, int first,
                                BlockSplits& out) {
  std::int32_t* last_left = out.last_left_rank + first;
  scan(node, statistics, reinterpret_cast<const std::int32_t*>(keys), out.score + first, last_left);
  (Ints::load_aligned(last_left) >> node.tag_bits).store_aligned(last_left);
}

template <auto scan, class Statistics, class Rank>
void split_wide_block(const NodeView& node, const Statistics& statistics, const Rank* const* columns,
                      std::int32_t* keys, BlockSplits& out) {
  for (int first = 0; first < block_size; first += lanes) {
    for (int k = 0; k < lanes; ++k) sort_wide_keys(node, columns[first + k], keys + k, lanes);
    scan(node, statistics, keys, out.score + first, out.last_left_rank + first);
  }
  // A wide key holds no rank, but its tag identifies the row.
  for (int k = 0; k < block_size; ++k) {
    Index i = node.n_rows - 1;
    while (i > 0 && node.tags[i] != (out.last_left_rank[k] & ((1 << node.tag_bits) - 1))) --i;
    out.last_left_rank[k] = columns[k][node.rows[i]];
  }
}

template <auto scan, class Statistics>
void split_ranks32(const NodeView& node, const Statistics& statistics, const std::uint32_t* const* columns,
                   std::int32_t* scratch, BlockSplits& out) {
  if (node.has_wide_keys) return split_wide_block<scan>(node, statistics, columns, scratch, out);
  auto* keys = reinterpret_cast<Ints*>(scratch);
  for (int first = 0; first < block_size; first += lanes) {
    gather_keys(node, columns + first, keys);
    sort_lanes(keys, node.n_rows);
    scan_keys<scan>(node, statistics, keys, first, out);
  }
}

/// Sorts the keys as 16-bit integers where they fit, which halves the cost.
template <auto scan, class Statistics>
void split_ranks16(const NodeView& node, const Statistics& statistics, const std::uint16_t* const* columns,
                   std::int32_t* scratch, BlockSplits& out) {
  if (node.has_wide_keys) return split_wide_block<scan>(node, statistics, columns, scratch, out);
  const Index n = node.n_rows;
  const std::int32_t* tags = node.tags;
  const int shift = node.tag_bits;
  auto* keys = reinterpret_cast<Ints*>(scratch);
  auto* shorts = reinterpret_cast<Shorts*>(keys + n + 1);
  for (int first = 0; first < block_size; first += short_lanes) {
    const bool has_short_keys = gather_ranks(node, columns + first, shorts);
    constexpr int sign_bit = 1 << 15;  // flipped, so that a signed comparison orders unsigned keys
    if (has_short_keys) {
      for (Index i = 0; i < n; ++i)
        shorts[i] = (shorts[i] << shift) ^ Shorts(static_cast<std::int16_t>(tags[i] ^ sign_bit));
      sort_lanes(shorts, n);
    }
    for (int lane = 0; lane < short_lanes; lane += lanes) {
      if (has_short_keys) {
        for (Index i = 0; i < n; ++i) keys[i] = load_widened(shorts[i], lane) + Ints(sign_bit);
      } else {
        for (Index i = 0; i < n; ++i) keys[i] = (load_widened(shorts[i], lane) & Ints(0xffff)) << shift | Ints(tags[i]);
        sort_lanes(keys, n);
      }
      scan_keys<scan>(node, statistics, keys, first + lane, out);
    }
  }
}

template <class Statistics, auto scan>
constexpr SplitKernels<Statistics> make_split_kernels() {
  return {split_ranks16<scan, Statistics>, split_ranks32<scan, Statistics>};
}

}  // namespace

constinit const Kernels FORGECORE_ISA{
    make_split_kernels<GiniStatistics, scan_gini<2, 3, 4, 6, 8, lanes + 4, 2 * lanes>>()};

}  // namespace forgecore::forest
