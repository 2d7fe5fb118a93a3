#include "linear/path.hpp"

#include <cmath>
#include <utility>

namespace forgecore::linear {
namespace {

/// A path stops when its loss is below this fraction of the intercept's, as in glmnet.
constexpr double saturation_fraction = 1e-3;
constexpr double intercept_tolerance = 1e-10;
/// A block of columns stays in the L2 cache while each path reads it.
constexpr Index block_cell_count = 1 << 15;
/// The strong rule would keep every column after a long step. Optimality checks add what this bound excludes.
constexpr double min_screening_fraction = 0.8;

std::vector<Index> find_nonzero_indices(const NewtonSolver& solver) {
  std::vector<Index> indices;
  for (const auto& coordinates : solver.working_sets) {
    const Index middle = std::ssize(indices);
    for (const Coordinate& coordinate : coordinates) {
      if (coordinate.index >= 0 && coordinate.value != 0) indices.push_back(coordinate.index);
    }
    std::ranges::inplace_merge(indices, indices.begin() + middle);
    indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  }
  return indices;
}

}  // namespace

PathSolver::PathSolver(MatrixView<const float> columns, const loss::Loss& loss, Index output_count,
                       std::vector<Problem> problems, PathSettings settings, ThreadPool& pool)
    : columns_(columns),
      output_count_(output_count),
      problems_(std::move(problems)),
      settings_(settings),
      ones_(columns.cols, 1.f) {
  require(settings.l1_ratio >= 0 && settings.l1_ratio <= 1, "`l1_ratio` must be in [0, 1].");
  require(settings.tolerance > 0, "`tolerance` must be positive.");
  paths_.reserve(problems_.size());
  std::vector<Path*> paths;
  for (const Problem& problem : problems_) {
    loss.check_shape(std::ssize(problem.weights), output_count);
    require(columns.cols == round_up(std::ssize(problem.weights), row_multiple),
            "x must have one row for each sample.");
    require_indices(problem.columns, columns.rows, "`columns` must be in [0, number of columns).");
    paths.push_back(&paths_.emplace_back(Path{{loss, problem.weights, output_count, ones_}, problem.columns}));
  }
  pool.parallel_for(std::ssize(paths_), [&](Index index, int worker) {
    Path& path = paths_[index];
    path.solver.minimise({0, 0}, intercept_tolerance, [&] { pool.poll(worker); });
    path.null_loss = path.solver.get_loss();
    path.gradient.resize(path.columns.size() * (output_count - path.solver.get_first_output()));
  });
  compute_gradients(paths, pool);
}

void PathSolver::solve(double penalty, ThreadPool& pool) {
  require(penalty > 0 && penalty < 1e30, "`penalties` must be positive and finite.");
  const Penalty parts{static_cast<float>(penalty * settings_.l1_ratio),
                      static_cast<float>(penalty * (1 - settings_.l1_ratio))};
  std::vector<Path*> pending;
  for (Path& path : paths_) {
    if (!path.is_stopped) pending.push_back(&path);
  }
  for (bool is_first_round = true; !pending.empty(); is_first_round = false) {
    pool.parallel_for(std::ssize(pending), [&](Index index, int worker) {
      Path& path = *pending[index];
      if (is_first_round) {
        start_step(path, penalty);
      } else if (!extend_working_sets(path, parts.l1)) {
        pending[index] = nullptr;
        return;
      }
      path.solver.minimise(parts, settings_.tolerance, [&] { pool.poll(worker); });
    });
    if (parts.l1 == 0) break;  // the working sets hold every coordinate
    std::erase(pending, nullptr);
    compute_gradients(pending, pool);
  }
  for (Path& path : paths_) {
    path.is_stopped = path.solver.get_loss() < saturation_fraction * path.null_loss ||
                      (settings_.max_nonzero <= std::ssize(path.columns) &&
                       std::ssize(find_nonzero_indices(path.solver)) >= settings_.max_nonzero);
  }
}

/// Predicts the solution at `penalty`, and screens the coordinates by the sequential strong rule.
void PathSolver::start_step(Path& path, double penalty) const {
  const bool has_slope = path.previous_penalty > path.penalty && path.penalty > penalty;
  const double factor =
      has_slope ? std::log(path.penalty / penalty) / std::log(path.previous_penalty / path.penalty) : 0;
  path.solver.extrapolate(static_cast<float>(std::min(factor, 1.0)));
  for (auto& coordinates : path.solver.working_sets) {
    std::erase_if(coordinates, [](const Coordinate& c) { return c.index >= 0 && c.value == 0 && c.previous == 0; });
  }
  const double bound = std::clamp(2 * penalty - path.penalty, min_screening_fraction * penalty, penalty);
  extend_working_sets(path, settings_.l1_ratio == 0 ? -1 : static_cast<float>(settings_.l1_ratio * bound));
  path.previous_penalty = std::exchange(path.penalty, penalty);
}

/// Adds the coordinates whose gradient exceeds `threshold` in magnitude, and returns whether there were any.
bool PathSolver::extend_working_sets(Path& path, float threshold) const {
  const Index first_output = path.solver.get_first_output(), stride = output_count_ - first_output;
  bool is_extended = false;
  for (Index k = first_output; k < output_count_; ++k) {
    auto& coordinates = path.solver.working_sets[k];
    const float* gradient = path.gradient.data() + (k - first_output);
    const Index old_size = std::ssize(coordinates), column_count = std::ssize(path.columns);
    for (Index index = 0, cursor = 0; index < column_count; ++index) {
      if (!(std::abs(gradient[index * stride]) > threshold)) continue;
      while (cursor + 1 < old_size && coordinates[cursor].index < index) ++cursor;
      if (coordinates[cursor].index != index) coordinates.push_back({columns_[path.columns[index]], index});
    }
    is_extended |= std::ssize(coordinates) > old_size;
    std::ranges::inplace_merge(coordinates, coordinates.begin() + old_size, {}, &Coordinate::index);
  }
  return is_extended;
}

void PathSolver::compute_gradients(const std::vector<Path*>& paths, ThreadPool& pool) const {
  Index column_count = 0;
  for (const Path* path : paths) column_count = std::max(column_count, std::ssize(path->columns));
  pool.parallel_ranges(
      column_count, round_up(ceil_div(block_cell_count, columns_.cols), 4), [&](Index begin, Index end, int) {
        for (Path* path : paths) {
          const Index first_output = path->solver.get_first_output(), stride = output_count_ - first_output;
          const Index count = std::min(end, std::ssize(path->columns)) - begin;
          if (count <= 0) continue;
          kernels().multiply_columns(columns_, &path->columns[begin], count,
                                     {path->solver.get_gradient()[first_output], stride, columns_.cols},
                                     &path->gradient[begin * stride]);
        }
      });
}

float PathSolver::get_max_gradient(Index path) const {
  float largest = 0;
  for (const float value : paths_.at(path).gradient) largest = std::max(largest, std::abs(value));
  return largest;
}

Solution PathSolver::get_solution(Index path) const {
  const NewtonSolver& solver = paths_.at(path).solver;
  Solution solution{find_nonzero_indices(solver), {}, std::vector<double>(output_count_)};
  solution.coefficients.resize(solution.indices.size() * output_count_);
  for (Index k = 0; k < output_count_; ++k) {
    Index row = 0;
    for (const Coordinate& coordinate : solver.working_sets[k]) {
      if (coordinate.index < 0) {
        solution.intercept[k] = coordinate.value;
      } else if (coordinate.value != 0) {
        while (solution.indices[row] < coordinate.index) ++row;
        solution.coefficients[row * output_count_ + k] = coordinate.value;
      }
    }
  }
  return solution;
}

}  // namespace forgecore::linear
