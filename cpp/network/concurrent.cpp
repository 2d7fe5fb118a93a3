#include "network/concurrent.hpp"

#include <memory>

#include "network/predict.hpp"

namespace forgecore::network {
namespace {

/// Writes the task's inputs times their gains by rows, which is how training reads them.
void gather_inputs(const TrainingTask& task, DataView x, MatrixView<float> out, ThreadPool& pool) {
  constexpr Index tile_size = 16;
  pool.parallel_ranges(x.rows, tile_size, [&](Index begin, Index end, int) {
    for (Index first = 0; first < out.cols; first += tile_size) {
      for (Index row = begin; row < end; ++row) {
        for (Index v = first; v < std::min(first + tile_size, out.cols); ++v) {
          out[row][v] = x(row, task.inputs[v]) * task.gain[v];
        }
      }
    }
  });
}

std::vector<double> run_task(const TrainingTask& task, DataView x, const loss::Loss& loss, ThreadPool& pool) {
  const Index vertex_count = task.mask.n_vertices();
  require(std::ssize(task.inputs) == vertex_count && std::ssize(task.gain) == vertex_count,
          "inputs and gain must have one value for each vertex.");
  require_indices(task.inputs, x.cols, "inputs must hold column indices of x.");
  require_indices(task.left_out_rows, x.rows, "left_out_rows must hold row indices of x.");
  const auto values = std::make_unique_for_overwrite<float[]>(x.rows * vertex_count);
  const MatrixView<const float> inputs{values.get(), x.rows, vertex_count};
  gather_inputs(task, x, {values.get(), x.rows, vertex_count}, pool);

  Weights weights = pad(task.mask, task.initial);
  auto losses = train(task.mask, weights, {inputs, loss, task.sample_weights, task.order}, task.options, pool);
  unpad(weights, task.trained);

  std::vector<float> left_out;
  for (const Index row : task.left_out_rows) left_out.insert(left_out.end(), inputs[row], inputs[row + 1]);
  predict(task.mask, weights, {left_out.data(), task.left_out_logits.rows, vertex_count}, task.left_out_logits, pool);
  return losses;
}

}  // namespace

std::vector<std::vector<double>> train_concurrently(std::span<const TrainingTask> tasks, DataView x,
                                                    const loss::Loss& loss, ThreadPool& pool) {
  std::vector<std::vector<double>> losses(tasks.size());
  const auto run_tasks = [&](Index first, Index count, Index threads_per_task) {
    pool.parallel_for(count, [&](Index i, int worker) {
      ThreadPool task_pool(static_cast<int>(threads_per_task), [&] { pool.poll(worker); });
      losses[first + i] = run_task(tasks[first + i], x, loss, task_pool);
    });
  };
  const Index remainder = std::ssize(tasks) % pool.size(), full_round_tasks = std::ssize(tasks) - remainder;
  run_tasks(0, full_round_tasks, 1);
  if (remainder > 0) run_tasks(full_round_tasks, remainder, pool.size() / remainder);
  return losses;
}

}  // namespace forgecore::network
