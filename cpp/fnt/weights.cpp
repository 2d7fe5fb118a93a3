#include "fnt/weights.hpp"

#include <numeric>

namespace forgecore::fnt {
namespace {

template <class Task>
void for_each_row(MatrixView<float> matrix, ThreadPool& pool, Task task) {
  pool.parallel_ranges(matrix.rows, ceil_div(100'000, matrix.cols + 1), [&](Index begin, Index end, int) {
    for (Index row = begin; row < end; ++row) task(row);
  });
}

}  // namespace

void compute_balanced_weights(MatrixView<const float> bags, MatrixView<const float> bits, MatrixView<float> out,
                              ThreadPool& pool) {
  require(bags.cols == bits.cols, "bags and bits must have the same number of samples.");
  for_each_row(out, pool, [&](Index t) {
    const float *bag = bags[t / bits.rows], *bit = bits[t % bits.rows];
    double totals[2] = {};
    for (Index i = 0; i < out.cols; ++i) {
      totals[0] += bag[i] * (1 - bit[i]);
      totals[1] += bag[i] * bit[i];
    }
    // Screening can remove every sample of one value; the other value then has all the weight.
    const int value_count = (totals[0] > 0) + (totals[1] > 0);
    const float divisors[] = {static_cast<float>(totals[0] > 0 ? totals[0] * value_count : 1),
                              static_cast<float>(totals[1] > 0 ? totals[1] * value_count : 1)};
    for (Index i = 0; i < out.cols; ++i) out[t][i] = bag[i] / (bit[i] * divisors[1] + (1 - bit[i]) * divisors[0]);
  });
}

void compute_contrasts(MatrixView<const float> weights, MatrixView<const float> residuals, MatrixView<float> out,
                       ThreadPool& pool) {
  require(residuals.rows > 0 && weights.cols == residuals.cols,
          "residuals must have at least one row, and as many samples as weights.");
  for_each_row(out, pool, [&](Index t) {
    const float *weight = weights[t], *residual = residuals[t % residuals.rows];
    const auto mean = static_cast<float>(std::inner_product(weight, weight + out.cols, residual, 0.0));
    for (Index i = 0; i < out.cols; ++i) out[t][i] = weight[i] * (residual[i] - mean);
  });
}

}  // namespace forgecore::fnt
