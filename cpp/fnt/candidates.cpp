#include "fnt/candidates.hpp"

#include <algorithm>
#include <cmath>

#include "base/aligned.hpp"

namespace forgecore::fnt {
namespace {

/// Keeps the candidates with the largest absolute scores. They must be added in column order.
class TopKSelector {
 public:
  explicit TopKSelector(Index size) : size_(size) {}

  void add_candidate(Candidate candidate) {
    if (!(std::abs(candidate.score) > min_score_)) return;
    kept_.push_back(candidate);
    if (std::ssize(kept_) == 2 * size_) truncate_to_size();
  }

  /// Adds the candidates of a selector that saw other columns.
  void merge(const TopKSelector& other) { kept_.insert(kept_.end(), other.kept_.begin(), other.kept_.end()); }

  /// Frees the memory of the candidates that cannot be selected.
  void shrink() {
    if (std::ssize(kept_) > size_) truncate_to_size();
    kept_.shrink_to_fit();
  }

  void write_sorted(Candidate* out) {
    kept_.resize(std::max(size_, Index{std::ssize(kept_)}));
    truncate_to_size();
    std::ranges::sort(kept_, ranks_higher);
    std::ranges::copy(kept_, out);
  }

 private:
  static constexpr auto ranks_higher = [](Candidate a, Candidate b) {
    return std::abs(a.score) != std::abs(b.score) ? std::abs(a.score) > std::abs(b.score) : a.column < b.column;
  };

  void truncate_to_size() {
    std::ranges::nth_element(kept_, kept_.begin() + size_ - 1, ranks_higher);
    kept_.resize(size_);
    min_score_ = std::abs(kept_.back().score);
  }

  Index size_;
  float min_score_ = -1;
  std::vector<Candidate> kept_;
};

}  // namespace

void find_candidates(Columns x, MatrixView<const float> contrasts, MatrixView<Candidate> out, ThreadPool& pool) {
  require(contrasts.cols == x.cols && x.cols > 0 && out.cols > 0 && out.cols <= x.rows,
          "contrasts must have one value for each sample, and count must be from 1 to the number of columns.");
  constexpr Index tile = 8;
  const Kernels& kernel = kernels();
  // The kernel always computes a full block of contrasts, so threads beyond the number of blocks divide the columns.
  const Index n_blocks = ceil_div(contrasts.rows, contrast_block);
  const Index n_partitions = ceil_div(pool.size(), std::max<Index>(n_blocks, 1));
  const Index partition_size = round_up(ceil_div(x.rows, n_partitions), tile);
  std::vector<TopKSelector> selectors(n_partitions * contrasts.rows, TopKSelector(out.cols));
  pool.parallel_for(n_blocks * n_partitions, [&](Index task, int worker) {
    const Index partition = task % n_partitions, begin = task / n_partitions * contrast_block;
    const auto block = std::span(selectors).subspan(partition * contrasts.rows + begin,
                                                    std::min(contrast_block, contrasts.rows - begin));
    AlignedVector<float> by_sample(x.cols * contrast_block), scores(tile * contrast_block), tail(tile * x.cols);
    for (Index t = 0; t < std::ssize(block); ++t) {
      for (Index i = 0; i < x.cols; ++i) by_sample[i * contrast_block + t] = contrasts[begin + t][i];
    }
    const Index end_column = std::min(x.rows, (partition + 1) * partition_size);
    for (Index first = partition * partition_size; first < end_column; first += tile) {
      pool.poll(worker);
      const Index count = std::min(tile, x.rows - first);
      if (count < tile) std::copy(x[first], x[x.rows], tail.begin());
      kernel.correlate({count < tile ? tail.data() : x[first], tile, x.cols}, by_sample.data(), scores.data());
      for (Index t = 0; t < std::ssize(block); ++t) {
        for (Index j = 0; j < count; ++j) {
          block[t].add_candidate({static_cast<std::int32_t>(first + j), scores[j * contrast_block + t]});
        }
      }
    }
    for (TopKSelector& selector : block) selector.shrink();
  });
  pool.parallel_for(contrasts.rows, [&](Index t, int) {
    TopKSelector selector = std::move(selectors[t]);
    for (Index partition = 1; partition < n_partitions; ++partition) {
      selector.merge(selectors[partition * contrasts.rows + t]);
    }
    selector.write_sorted(out[t]);
  });
}

}  // namespace forgecore::fnt
