#include "network/layer.hpp"

#include <algorithm>
#include <memory>

#include "base/aligned.hpp"
#include "network/kernels.hpp"

namespace forgecore::network {
namespace {

constexpr Index max_width = 16;

/// Aligned scratch space, which unlike a vector is not cleared first.
class Buffer {
 public:
  explicit Buffer(Index size) : data_(xsimd::aligned_allocator<float, cache_line>().allocate(size + 1)) {}
  operator float*() const { return data_.get(); }

 private:
  std::unique_ptr<float, decltype([](float* data) { xsimd::aligned_free(data); })> data_;
};

/// Samples split into blocks, which fill the SIMD lanes, and blocks into tasks. Neither depends on the number of
/// threads.
struct Blocks {
  /// A task has enough multiplications to amortise starting a thread.
  static constexpr Index min_task_work = 1'500'000, max_tasks = 16;

  Blocks(Index samples, Index n_edges)
      : n_samples(samples),
        width(std::min(padded_width(samples), max_width)),
        task_size(round_up(std::max(ceil_div(samples, max_tasks), ceil_div(min_task_work, n_edges + 1)), width)),
        n_tasks(ceil_div(samples, task_size)) {}

  /// `body(first sample, number of samples)` for each block of a task.
  template <class Body>
  void for_each(Index task, Body body) const {
    const Index end = std::min((task + 1) * task_size, n_samples);
    for (Index first = task * task_size; first < end; first += width) body(first, std::min(width, end - first));
  }

  /// out (vertices, width) = a block of `in`. A short block is padded with zeros.
  void load(MatrixView<const float> in, Index first, Index count, float* out) const {
    const std::vector<float> zeros(count < width ? in.cols : 0);
    const float* rows[max_width];
    for (Index k = 0; k < width; ++k) rows[k] = k < count ? in[first + k] : zeros.data();
    kernels().interleave(rows, width, 0, in.cols, out);
  }

  Index n_samples, width, task_size, n_tasks;
};

void check_edges(WeightedEdges edges, Index n_vertices) {
  require(edges.source.size() == edges.weight.size() && edges.target.size() == edges.weight.size(),
          "Each edge needs a source, a target and a weight.");
  require(n_vertices < Index{1} << 31, "A layer takes fewer than 2^31 vertices.");
  // Checked on every call, so in 32 bits, which any instruction set vectorises. Negative indices wrap to large ones.
  const auto size = static_cast<std::uint32_t>(n_vertices);
  std::uint32_t is_out_of_range = 0;
  for (const auto ends : {edges.source, edges.target}) {
    for (const std::uint32_t vertex : ends) is_out_of_range |= vertex >= size;
  }
  require(!is_out_of_range, "source and target must be vertex indices; an edge's end is out of range.");
}

void add_values(const float* values, Index n, float* sums) {
  for (Index i = 0; i < n; ++i) sums[i] += values[i];
}

}  // namespace

void layer_forward(WeightedEdges edges, std::span<const float> bias, MatrixView<const float> x, MatrixView<float> out,
                   ThreadPool& pool) {
  const Index n_vertices = x.cols, n_edges = std::ssize(edges.weight);
  check_edges(edges, n_vertices);
  require(std::ssize(bias) == n_vertices && out.rows == x.rows && out.cols == n_vertices,
          "The input, the bias and the output each need a value for every vertex.");
  const Kernels& kernel = kernels();
  const Blocks blocks(x.rows, n_edges);
  const Index width = blocks.width;
  pool.parallel_for(blocks.n_tasks, [&](Index task, int worker) {
    const Buffer in(n_vertices * width), sums(n_vertices * width + max_width);
    blocks.for_each(task, [&](Index first, Index count) {
      pool.poll(worker);
      blocks.load(x, first, count, in);
      // A constant length unrolls; the next vertex overwrites any excess.
      for (Index v = 0; v < n_vertices; ++v) std::fill_n(sums + v * width, max_width, float{bias[v]});
      kernel.add_along_edges(edges.source.data(), edges.target.data(), edges.weight.data(), n_edges, in, width, sums);
      kernel.deinterleave(sums, width, n_vertices, count, out[first]);
    });
  });
}

LayerGradient layer_backward(WeightedEdges edges, MatrixView<const float> x, MatrixView<const float> delta,
                             MatrixView<float> x_delta, ThreadPool& pool) {
  const Index n_vertices = x.cols, n_edges = std::ssize(edges.weight);
  check_edges(edges, n_vertices);
  require(delta.rows == x.rows && delta.cols == n_vertices &&
              (x_delta.rows == 0 || (x_delta.rows == x.rows && x_delta.cols == n_vertices)),
          "Gradients must have the input's shape.");
  const Kernels& kernel = kernels();
  const Blocks blocks(x.rows, n_edges);
  const Index width = blocks.width;
  const std::int32_t *source = edges.source.data(), *target = edges.target.data();
  const auto zeros = [&] { return LayerGradient{std::vector<float>(n_edges), std::vector<float>(n_vertices)}; };
  if (x.rows == 0) return zeros();

  std::vector<LayerGradient> parts(blocks.n_tasks);
  pool.parallel_for(blocks.n_tasks, [&](Index task, int worker) {
    const Buffer in(n_vertices * width), out_delta(n_vertices * width);
    const Buffer gradient(std::max(n_edges, n_vertices) + unit_multiple);
    LayerGradient& part = parts[task] = zeros();
    blocks.for_each(task, [&](Index first, Index count) {
      pool.poll(worker);
      blocks.load(delta, first, count, out_delta);
      kernel.sum_batch(out_delta, n_vertices, width, gradient);
      add_values(gradient, n_vertices, part.bias.data());

      blocks.load(x, first, count, in);
      kernel.edge_gradient(source, target, n_edges, in, out_delta, width, gradient);
      add_values(gradient, n_edges, part.weight.data());
      if (x_delta.rows == 0) return;

      float* in_delta = in;  // already in the cache
      std::fill_n(in_delta, n_vertices * width, 0.f);
      kernel.add_along_edges(target, source, edges.weight.data(), n_edges, out_delta, width, in_delta);
      kernel.deinterleave(in_delta, width, n_vertices, count, x_delta[first]);
    });
  });
  for (Index task = 1; task < blocks.n_tasks; ++task) {
    add_values(parts[task].weight.data(), n_edges, parts[0].weight.data());
    add_values(parts[task].bias.data(), n_vertices, parts[0].bias.data());
  }
  return std::move(parts[0]);
}

}  // namespace forgecore::network
