#include "network/predict.hpp"

#include <optional>

#include "network/pass.hpp"

namespace forgecore::network {

void predict(const Mask& mask, const Weights& weights, MatrixView<const float> x, MatrixView<float> logits,
             ThreadPool& pool) {
  require(x.cols == mask.n_vertices(), "x must have one column for each vertex.");
  constexpr Index max_width = 16;
  const Index width = padded_width(std::min(x.rows, max_width));
  std::vector<std::optional<Pass>> passes(pool.size());
  std::vector<AlignedVector<float>> batches(pool.size());
  pool.parallel_ranges(x.rows, width, [&](Index begin, Index end, int worker) {
    Pass& pass = passes[worker] ? *passes[worker] : passes[worker].emplace(mask, weights, width);
    auto& batch = batches[worker];
    batch.resize(mask.padded_vertices() * width);
    const float* rows[max_width];
    for (Index k = 0; k < width; ++k) rows[k] = x[std::min(begin + k, end - 1)];

    for (Index chunk = 0; chunk < pass.n_chunks(); ++chunk) pass.load_chunk(chunk, rows, batch.data());
    for (Index chunk = 0; chunk < pass.n_chunks(); ++chunk) pass.forward_chunk(chunk, batch.data());
    Random unused(0);
    pass.forward_head(0, unused);
    for (Index row = begin; row < end; ++row) {
      for (Index c = 0; c < logits.cols; ++c) logits[row][c] = pass.logits()[c * width + row - begin];
    }
  });
}

}  // namespace forgecore::network
