#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "network/kernels.hpp"

namespace forgecore::network {

/// The edges that carry a weight in the masked layer. Weights are stored in the same order.
class Mask {
 public:
  Mask(Index n_vertices, std::span<const std::int32_t> source, std::span<const std::int32_t> target)
      : n_vertices_(n_vertices), source_(source.begin(), source.end()), target_(target.begin(), target.end()) {
    require(n_vertices > 0 && source.size() == target.size() && n_edges() < Index{1} << 31,
            "A mask needs a vertex, and a source and a target for each of fewer than 2^31 edges.");
    require_indices(source, n_vertices, "An edge's source is out of range.");
    require_indices(target, n_vertices, "An edge's target is out of range.");
    require(std::ranges::is_sorted(target), "Edges must be sorted by target.");
    start_.resize(padded_vertices() + 1);
    for (const std::int32_t v : target) ++start_[v + 1];
    std::partial_sum(start_.begin(), start_.end(), start_.begin());
  }

  Index n_vertices() const { return n_vertices_; }
  /// Counting the vertices without edges that fill the last SIMD tile.
  Index padded_vertices() const { return round_up(n_vertices_, unit_multiple); }
  Index n_edges() const { return std::ssize(source_); }
  EdgesView edges() const { return {start_.data(), source_.data(), target_.data()}; }

 private:
  Index n_vertices_;
  std::vector<std::int32_t> source_, target_, start_;
};

}  // namespace forgecore::network
