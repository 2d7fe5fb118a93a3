#include "linear/newton.hpp"

#include <cmath>
#include <numeric>

namespace forgecore::linear {
namespace {

constexpr int max_newton_steps = 100, max_sweeps = 1000, max_halvings = 20;
/// A Newton step ends when a sweep gains less than this fraction of what its first one did.
constexpr double forcing_fraction = 0.01;
/// The relative error of an objective that is computed from float scores.
constexpr double rounding_error = 1e-6;

/// The c that minimises the penalty of `values - c`. For n values, it is the median of them and of the n + 1 points at
/// which a smooth piece of that function is stationary (Li and Osher, 2009). Overwrites `values`.
float find_best_shift(std::vector<float>& values, Penalty penalty) {
  const Index count = std::ssize(values);
  const float mean = std::accumulate(values.begin(), values.end(), 0.f) / count;
  if (penalty.l1 == 0) return mean;
  for (Index i = 0; i <= count; ++i) {
    const float offset = 2 * i == count ? 0 : penalty.l1 / penalty.l2 * (count - 2 * i) / count;
    values.push_back(penalty.l2 == 0 ? offset : mean + offset);
  }
  std::ranges::nth_element(values, values.begin() + count);
  return values[count];
}

}  // namespace

NewtonSolver::NewtonSolver(const loss::Loss& loss, std::span<const double> weights, Index output_count,
                           std::span<const float> ones)
    : working_sets(output_count),
      loss_(loss, weights, output_count),
      output_count_(output_count),
      // Only the difference of two such outputs matters, so one is fitted. With more, the penalty makes the fit unique.
      first_output_(loss.is_shift_invariant() && output_count == 2),
      size_(std::ssize(ones)),
      has_redundant_output_(loss.is_shift_invariant() && output_count > 2),
      scores_(output_count, size_),
      gradient_(scores_),
      diagonal_(scores_),
      coupling_(scores_),
      step_(scores_),
      coupled_step_(size_),
      buffer_(size_) {
  for (Index k = first_output_; k < output_count; ++k) working_sets[k].push_back({ones.data(), -1});
  loss_value_ = loss_.compute(scores_, gradient_);
}

void NewtonSolver::minimise(Penalty penalty, double tolerance, const Poll& poll) {
  for (int iteration = 0; iteration < max_newton_steps; ++iteration) {
    poll();
    const double objective = loss_value_ + compute_penalty(penalty), threshold = tolerance * objective;
    loss_.compute_curvature(diagonal_, coupling_);
    step_.fill_zeros();
    std::ranges::fill(coupled_step_, 0.f);
    for (auto& coordinates : working_sets) {
      for (Coordinate& coordinate : coordinates) coordinate.start = coordinate.value, coordinate.curvature = 0;
    }
    const double first_decrease = sweep_outputs(penalty, false);
    double decrease = first_decrease;
    for (int sweep = 1; sweep < max_sweeps && decrease > std::max(threshold, forcing_fraction * first_decrease);
         ++sweep) {
      poll();
      decrease = sweep_outputs(penalty, true);
    }
    if (has_redundant_output_) centre_coefficients(penalty);
    if (!search_line(penalty, objective) || first_decrease <= threshold) return;
  }
}

void NewtonSolver::extrapolate(float factor) {
  scores_.fill_zeros();  // recomputing them also discards their accumulated rounding errors
  for (Index k = first_output_; k < output_count_; ++k) {
    for (Coordinate& coordinate : working_sets[k]) {
      const float value = coordinate.value, predicted = value + factor * (value - coordinate.previous);
      coordinate.previous = value;
      coordinate.value = predicted * value > 0 || coordinate.index < 0 ? predicted : 0;
      if (coordinate.value != 0) kernels().add_scaled(coordinate.value, coordinate.x, scores_[k], size_);
    }
  }
  loss_value_ = loss_.compute(scores_, gradient_);
}

double NewtonSolver::sweep_outputs(Penalty penalty, bool skip_zeros) {
  const Kernels& kernel = kernels();
  float* const coupled = coupled_step_.data();
  double decrease = 0;
  for (Index k = first_output_; k < output_count_; ++k) {
    // A new random order in each sweep: a cyclic one converges far more slowly when all columns are correlated.
    order_.clear();
    for (Coordinate& coordinate : working_sets[k]) {
      if (skip_zeros && coordinate.value == 0) continue;
      order_.push_back(&coordinate);
      std::swap(order_.back(), order_[random_.below(std::ssize(order_))]);
    }
    // The steps of the other outputs shift the gradient of this one.
    kernel.add_product(coupled, -1, coupling_[k], step_[k], coupled, size_);
    kernel.add_product(gradient_[k], -1, coupling_[k], coupled, buffer_.data(), size_);
    decrease += kernel.sweep_coordinates({buffer_.data(), diagonal_[k], step_[k], size_}, penalty, order_.data(),
                                         std::ssize(order_));
    kernel.add_product(coupled, 1, coupling_[k], step_[k], coupled, size_);
  }
  return decrease;
}

/// The loss is flat where a column's coefficients all move together, and coordinate descent is slow in that direction.
void NewtonSolver::centre_coefficients(Penalty penalty) {
  std::vector<Coordinate*> cursors;
  for (auto& coordinates : working_sets) cursors.push_back(coordinates.data());
  std::vector<float> values;
  std::ranges::fill(buffer_, 0.f);
  for (const Coordinate& first : working_sets[0]) {
    values.clear();
    for (Index k = 0; k < output_count_; ++k) {
      while (cursors[k]->index < first.index && cursors[k] != &working_sets[k].back()) ++cursors[k];
      if (cursors[k]->index != first.index || cursors[k]->value == 0) break;
      values.push_back(cursors[k]->value);
    }
    if (std::ssize(values) < output_count_) continue;
    const float shift = find_best_shift(values, first.index < 0 ? Penalty{0, 0} : penalty);
    for (Coordinate* coordinate : cursors) coordinate->value -= shift;
    kernels().add_scaled(shift, first.x, buffer_.data(), size_);
  }
  for (Index k = 0; k < output_count_; ++k) kernels().add_scaled(-1, buffer_.data(), step_[k], size_);
}

/// Takes the step, halved until it does not raise `objective`. Returns false if no such step is found.
bool NewtonSolver::search_line(Penalty penalty, double objective) {
  const auto move_scores = [&](float factor) {
    kernels().add_scaled(factor, step_[0], scores_[0], output_count_ * size_);
    loss_value_ = loss_.compute(scores_, gradient_);
  };
  move_scores(1);
  for (int halvings = 1; halvings <= max_halvings; ++halvings) {
    if (loss_value_ + compute_penalty(penalty) <= objective * (1 + rounding_error)) return true;
    for (auto& coordinates : working_sets) {
      for (Coordinate& coordinate : coordinates) coordinate.value = (coordinate.value + coordinate.start) / 2;
    }
    move_scores(-std::ldexp(1.f, -halvings));
  }
  return false;
}

double NewtonSolver::compute_penalty(Penalty penalty) const {
  double total = 0;
  for (const auto& coordinates : working_sets) {
    for (const Coordinate& coordinate : coordinates) {
      const double magnitude = std::abs(coordinate.value);
      if (coordinate.index >= 0) total += magnitude * (penalty.l1 + 0.5 * penalty.l2 * magnitude);
    }
  }
  return total;
}

}  // namespace forgecore::linear
