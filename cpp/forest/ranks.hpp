#pragma once

#include <bit>
#include <memory>

#include "base/huge_pages.hpp"
#include "sorting/columns.hpp"

namespace forgecore::forest {

/// Every column's values replaced by their ranks, equal for equal values, and stored column by column.
template <class Rank>
class Ranks {
 public:
  static constexpr Index per_line = cache_line / sizeof(Rank);

  Ranks(DataView x, ThreadPool& pool)
      : stride_(round_up(x.rows, per_line)), lines_(new Line[stride_ / per_line * x.cols]) {
    advise_huge_pages(lines_.get(), stride_ * x.cols * sizeof(Rank));
    sorting::for_each_sorted_column(
        x.rows, x.cols, pool, [x](Index row, Index feature) { return &x(row, feature); },
        [](float value, Index row) { return pack_key(value, row); },
        [&](Index feature, const double* sorted, Index stride) {
          write_ranks(sorted, stride, x.rows, get_column(feature));
          std::fill(get_column(feature) + x.rows, get_column(feature + 1), 0);  // the split kernels read the padding
        });
  }

  Rank* get_column(Index feature) const { return reinterpret_cast<Rank*>(lines_.get()) + feature * stride_; }

 private:
  struct alignas(cache_line) Line {
    Rank ranks[per_line];
  };

  // A float widened to a double leaves 29 low bits free. They carry the row, so that sorting moves one number.
  static constexpr int row_bits = 29;

  static double pack_key(float value, Index row) {
    return std::bit_cast<double>(std::bit_cast<Index>(value + 0.0) | row);  // adding 0 turns -0 into 0
  }

  static void write_ranks(const double* sorted, Index stride, Index n, Rank* out) {
    Index previous = std::bit_cast<Index>(sorted[0]) >> row_bits;
    for (Index i = 0, rank = 0; i < n; ++i) {
      const Index bits = std::bit_cast<Index>(sorted[i * stride]);
      rank += bits >> row_bits != previous;
      previous = bits >> row_bits;
      out[bits & ((1 << row_bits) - 1)] = static_cast<Rank>(rank);
    }
  }

  Index stride_;
  std::unique_ptr<Line[]> lines_;
};

}  // namespace forgecore::forest
