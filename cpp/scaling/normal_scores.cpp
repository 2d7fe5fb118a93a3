#include "scaling/normal_scores.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "scaling/kernels.hpp"
#include "scaling/transform.hpp"
#include "sorting/columns.hpp"

namespace forgecore::scaling {
namespace {

constexpr double far_out = 10;

double mean_between(double low, double high) {
  const auto density = [](double z) { return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2; };
  const auto above = [](double z) { return std::erfc(z / std::numbers::sqrt2) / 2; };
  return (density(low) - density(high)) / (above(low) - above(high));
}

PiecewiseLinear line_through(const float* knot, std::span<const float> scores) {
  const Index n_knots = std::ssize(scores);
  PiecewiseLinear line;
  for (Index first = 0, last; first < n_knots; first = last) {
    for (last = first + 1; last < n_knots && knot[last] == knot[first];) ++last;
    const int k = line.size++;
    line.knot[k] = knot[first];
    line.score[k] = scores[first];
    if (last - first == 1) continue;
    // A run of equal knots stands for the mean of a normal variable between the quantiles that bound the run.
    const double low = first > 0 ? (scores[first - 1] + scores[first]) / 2 : -far_out;
    const double high = last < n_knots ? (scores[last - 1] + scores[last]) / 2 : far_out;
    line.score[k] = static_cast<float>(mean_between(low, high));
  }
  for (int k = 0; k + 1 < line.size; ++k) {
    const float slope = (line.score[k + 1] - line.score[k]) / (line.knot[k + 1] - line.knot[k]);
    line.slope[k] = std::min(slope, std::numeric_limits<float>::max());
  }
  line.slope[line.size - 1] = 0;
  return line;
}

void offset_knots(std::span<float> knots) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  double previous = -infinity;
  for (auto first = knots.begin(), last = first; first != knots.end(); first = last) {
    const double value = *first;
    last = std::find_if(first + 1, knots.end(), [=](float knot) { return knot != value; });
    const bool is_highest = last == knots.end();
    const double gap = std::min(value - previous, is_highest ? infinity : *last - value);
    previous = value;
    if (value == 0 || gap == infinity) continue;
    std::fill(first, last, static_cast<float>(value + (is_highest ? -gap : gap) / 256));
  }
}

}  // namespace

void average_rank_bins(DataView x, std::span<const Index> columns, std::span<const Index> starts,
                       std::span<const Index> stops, MatrixView<float> knots, ThreadPool& pool) {
  require_indices(columns, x.cols, "A column is out of range.");
  require(starts.size() == stops.size(), "Each bin needs a start and a stop.");
  for (Index k = 0; k < knots.cols; ++k) {
    require(0 <= starts[k] && starts[k] < stops[k] && stops[k] <= x.rows, "A bin is empty or out of range.");
  }
  sorting::for_each_sorted_column(
      x.rows, std::ssize(columns), pool, [=](Index row, Index j) { return &x(row, columns[j]); },
      [](float value, Index) { return value; },
      [=](Index j, const double* sorted, Index stride) {
        for (Index k = 0; k < knots.cols; ++k) {
          double sum = 0;
          for (Index rank = starts[k]; rank < stops[k]; ++rank) sum += sorted[rank * stride];
          knots[j][k] = static_cast<float>(sum / static_cast<double>(stops[k] - starts[k]));
        }
        offset_knots({knots[j], starts.size()});
      });
}

void interpolate_scores(DataView x, std::span<const Index> columns, MatrixView<const float> knots,
                        std::span<const float> scores, StridedView<float> out, ThreadPool& pool) {
  const Index n_knots = knots.cols;
  require(knots.rows == std::ssize(columns) && std::ssize(scores) == n_knots && n_knots > 0 && n_knots <= max_knots,
          "Each column needs 1 to 32 knots, and each knot a score.");
  const Kernels& kernel = kernels();
  transform_columns(x, columns, out, pool, [&](Index j, float* values, Index n) {
    kernel.interpolate_values(line_through(knots[j], scores), values, n);
  });
}

}  // namespace forgecore::scaling
