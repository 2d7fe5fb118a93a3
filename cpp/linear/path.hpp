#pragma once

#include "base/thread_pool.hpp"
#include "linear/newton.hpp"

namespace forgecore::linear {

/// The rows and columns of one path.
struct Problem {
  std::vector<double> weights;  ///< by sample; they sum to 1, and are 0 outside the training rows
  std::vector<Index> columns;
};

struct PathSettings {
  double l1_ratio, tolerance;
  Index max_nonzero;  ///< a path stops once this many of its columns have a coefficient
};

/// The nonzero rows of a matrix of coefficients, columns × outputs.
struct Solution {
  std::vector<Index> indices;  ///< into the problem's columns, ascending
  std::vector<double> coefficients, intercept;
};

/// Elastic-net paths of several problems on one matrix. They advance together, so that the optimality conditions of
/// all are checked in one pass over the matrix.
class PathSolver {
 public:
  /// Fits the intercepts. `columns` is columns × padded samples; it and `loss` must outlive the solver.
  PathSolver(MatrixView<const float> columns, const loss::Loss& loss, Index output_count, std::vector<Problem> problems,
             PathSettings settings, ThreadPool& pool);

  /// Moves each path that has not stopped to `penalty`, starting from its current solution.
  void solve(double penalty, ThreadPool& pool);

  /// The largest derivative of a path's loss with respect to a coefficient.
  float get_max_gradient(Index path) const;
  Solution get_solution(Index path) const;
  /// Of all samples, in the training rows or not.
  const SampleMatrix& get_scores(Index path) const { return paths_.at(path).solver.get_scores(); }

 private:
  struct Path {
    NewtonSolver solver;
    std::span<const Index> columns;
    std::vector<float> gradient = {};  ///< columns × fitted outputs
    double null_loss = 0;
    double penalty = 0, previous_penalty = 0;  ///< of the last two solutions
    bool is_stopped = false;
  };

  void start_step(Path& path, double penalty) const;
  bool extend_working_sets(Path& path, float threshold) const;
  void compute_gradients(const std::vector<Path*>& paths, ThreadPool& pool) const;

  MatrixView<const float> columns_;
  Index output_count_;
  std::vector<Problem> problems_;
  PathSettings settings_;
  AlignedVector<float> ones_;
  std::vector<Path> paths_;
};

}  // namespace forgecore::linear
