#include "network/explain.hpp"

#include <limits>

#include "base/cpu.hpp"

namespace forgecore::network {
namespace {

constexpr Index width = 16;

/// Each ReLU layer's values for one batch, (units, width).
using Layers = std::vector<AlignedVector<float>>;

/// One worker's buffers. They only grow, so networks of different sizes can share them.
struct Scratch {
  Layers layers;
  AlignedVector<float> batch, active, by_sample, delta, next_delta;
};

float* reserve_values(AlignedVector<float>& buffer, Index size) {
  if (std::ssize(buffer) < size) buffer.resize(size);
  return buffer.data();
}

class Explainer {
 public:
  Explainer(const Mask& mask, Weights weights) : mask_(mask), weights_(std::move(weights)) {
    Scratch scratch;
    compute_preactivations(reserve_values(scratch.batch, mask.padded_vertices() * width), scratch);
    reference_ = std::move(scratch.layers);
  }

  const Weights& get_weights() const { return weights_; }

  /// The vertex multipliers, (vertices, width), of `batch`, which holds the samples from `begin` up to `end`.
  const float* compute_multipliers(const float* batch, MatrixView<const float> contrast, Index begin, Index end,
                                   Scratch& scratch) const {
    compute_preactivations(batch, scratch);
    float* delta = reserve_values(scratch.delta, weights_.dense.back().n_out * width);
    std::fill_n(delta, weights_.dense.back().n_out * width, 0.f);
    for (Index row = begin; row < end; ++row) {
      for (Index c = 0; c < contrast.cols; ++c) delta[c * width + row - begin] = contrast[row][c];
    }
    for (Index l = std::ssize(weights_.dense) - 1; l >= 0; --l) {
      const Dense& layer = weights_.dense[l];
      kernel_.secant_backward(reference_[l].data(), scratch.layers[l].data(), layer.weight.data(), scratch.delta.data(),
                              layer.n_in, layer.n_out, width, reserve_values(scratch.next_delta, layer.n_in * width));
      std::swap(scratch.delta, scratch.next_delta);
    }
    return scratch.delta.data();
  }

 private:
  /// Writes the input of each ReLU to `scratch.layers`.
  void compute_preactivations(const float* batch, Scratch& scratch) const {
    scratch.layers.resize(weights_.dense.size());
    float* values = reserve_values(scratch.layers[0], mask_.padded_vertices() * width);
    kernel_.masked_forward(mask_.edges(), weights_.edge.data(), weights_.vertex_bias.data(), 0, mask_.padded_vertices(),
                           batch, width, -std::numeric_limits<float>::infinity(), values);
    for (Index l = 0; l + 1 < std::ssize(weights_.dense); ++l) {
      const Dense& layer = weights_.dense[l];
      float* active = reserve_values(scratch.active, layer.n_in * width);
      float* by_sample = reserve_values(scratch.by_sample, width * layer.n_out);
      std::transform(values, values + layer.n_in * width, active, [](float value) { return std::max(value, 0.f); });
      kernel_.dense_forward(active, layer.weight.data(), layer.n_in, layer.n_out, width, by_sample);
      values = reserve_values(scratch.layers[l + 1], layer.n_out * width);
      kernel_.transpose(by_sample, width, layer.n_out, values);
      for (Index i = 0; i < layer.n_out * width; ++i) values[i] += layer.bias[i / width];
    }
  }

  const Kernels& kernel_ = kernels();
  const Mask& mask_;
  Weights weights_;
  Layers reference_;
};

/// Calls `visit(element of matrix, index in a batch)` for the columns `inputs` of the rows from `begin` up to `end`.
template <class T, class Visit>
void visit_batch(StridedView<T> matrix, std::span<const Index> inputs, Index begin, Index end, Visit visit) {
  const auto visit_columns = [&](auto row_count, auto row_stride) {
    for (Index v = 0; v < std::ssize(inputs); ++v) {
      T* column = &matrix(begin, inputs[v]);
      if (v + 16 < std::ssize(inputs)) prefetch(&matrix(end - 1, inputs[v + 16]));
      for (Index k = 0; k < row_count; ++k) visit(column[k * row_stride], v * width + k);
    }
  };
  if (matrix.row_stride != 1 || end - begin < width) return visit_columns(end - begin, matrix.row_stride);
  visit_columns(std::integral_constant<Index, width>{}, std::integral_constant<Index, 1>{});  // vectorised
}

}  // namespace

void compute_vertex_multipliers(const Mask& mask, const Weights& weights, MatrixView<const float> x,
                                MatrixView<const float> contrast, MatrixView<float> out, ThreadPool& pool) {
  require(x.cols == mask.n_vertices() && contrast.rows == x.rows && contrast.cols == weights.output_count,
          "x must be (samples, vertices), and contrast (samples, outputs).");
  const Kernels& kernel = kernels();
  const Explainer explainer(mask, weights);
  std::vector<Scratch> scratches(pool.size());
  pool.parallel_ranges(x.rows, width, [&](Index begin, Index end, int worker) {
    const float* rows[width];
    for (Index k = 0; k < width; ++k) rows[k] = x[std::min(begin + k, end - 1)];
    float* batch = reserve_values(scratches[worker].batch, mask.padded_vertices() * width);
    kernel.interleave(rows, width, 0, x.cols, batch);
    const float* multipliers = explainer.compute_multipliers(batch, contrast, begin, end, scratches[worker]);
    kernel.deinterleave(multipliers, width, out.cols, end - begin, out[begin]);
  });
}

void add_input_multipliers(std::span<const EnsembleMember> members, DataView x, MatrixView<const float> contrast,
                           StridedView<float> out, ThreadPool& pool) {
  require(out.rows == x.rows && out.cols == x.cols, "out must have the shape of x.");
  const Kernels& kernel = kernels();
  std::vector<Scratch> scratches(pool.size());
  for (const EnsembleMember& member : members) {
    const Mask& mask = member.mask;
    const Explainer explainer(mask, pad(mask, member.parameters));
    const Weights& weights = explainer.get_weights();
    require(std::ssize(member.inputs) == mask.n_vertices() && contrast.rows == x.rows &&
                contrast.cols == weights.output_count,
            "inputs must have one value for each vertex, and contrast must be (samples, outputs).");
    require_indices(member.inputs, x.cols, "inputs must hold column indices of x.");
    pool.parallel_ranges(x.rows, width, [&](Index begin, Index end, int worker) {
      float* batch = reserve_values(scratches[worker].batch, mask.padded_vertices() * width);
      visit_batch(x, member.inputs, begin, end, [=](float value, Index i) { batch[i] = value; });
      const float* multipliers = explainer.compute_multipliers(batch, contrast, begin, end, scratches[worker]);
      std::fill_n(batch, mask.n_vertices() * width, 0.f);
      kernel.add_along_edges(mask.edges().target, mask.edges().source, weights.edge.data(), mask.n_edges(), multipliers,
                             width, batch);
      visit_batch(out, member.inputs, begin, end, [=](float& sum, Index i) { sum += batch[i]; });
    });
  }
}

void sum_attributions(MatrixView<const float> multipliers, MatrixView<const float> x, std::span<double> multiplier_sums,
                      std::span<double> magnitude_sums, ThreadPool& pool) {
  require(multipliers.rows == x.rows && multipliers.cols == x.cols, "multipliers must have the shape of x.");
  const Kernels& kernel = kernels();
  pool.parallel_ranges(x.rows, 256, [&](Index begin, Index end, int) {
    for (Index j = begin; j < end; ++j) {
      kernel.sum_attributions(multipliers[j], x[j], x.cols, multiplier_sums[j], magnitude_sums[j]);
    }
  });
}

}  // namespace forgecore::network
