#pragma once

#include <functional>

#include "base/random.hpp"
#include "linear/training_loss.hpp"

namespace forgecore::linear {

/// Minimises a penalised loss over a working set of coordinates by proximal Newton steps, each of which is found by
/// coordinate descent.
class NewtonSolver {
 public:
  using Poll = std::function<void()>;

  /// `ones` is the intercept's column. It and the other arguments must outlive the solver.
  NewtonSolver(const loss::Loss& loss, std::span<const double> weights, Index output_count,
               std::span<const float> ones);

  /// Iterates until a pass over the working set lowers the objective by at most `tolerance` times its value.
  void minimise(Penalty penalty, double tolerance, const Poll& poll);

  /// Moves the coefficients by `factor` times their change since the last call: a warm start for the next penalty.
  void extrapolate(float factor);

  /// For each output, in ascending `index`, so the intercept is first. The caller may add and remove zeros.
  std::vector<std::vector<Coordinate>> working_sets;

  /// Outputs before this one have no coordinates, and scores of zero.
  Index get_first_output() const { return first_output_; }
  const SampleMatrix& get_scores() const { return scores_; }
  const SampleMatrix& get_gradient() const { return gradient_; }
  double get_loss() const { return loss_value_; }

 private:
  double sweep_outputs(Penalty penalty, bool skip_zeros);
  void centre_coefficients(Penalty penalty);
  bool search_line(Penalty penalty, double objective);
  double compute_penalty(Penalty penalty) const;

  TrainingLoss loss_;
  Index output_count_, first_output_, size_;
  bool has_redundant_output_;
  double loss_value_;
  SampleMatrix scores_, gradient_, diagonal_, coupling_, step_;
  AlignedVector<float> coupled_step_;  ///< the sum over the outputs of `coupling_ * step_`
  AlignedVector<float> buffer_;
  std::vector<Coordinate*> order_;
  Random random_{0};
};

}  // namespace forgecore::linear
