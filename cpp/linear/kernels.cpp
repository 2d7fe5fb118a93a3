#include "linear/kernels.hpp"

#include "base/tiles.hpp"

namespace forgecore::linear {
namespace {

/// The sum of `accumulate(offset, sum)` over the vectors of an array, in four chains that hide the latency of an FMA.
template <class Accumulate>
FORGECORE_INLINE float sum_vectors(Index size, Accumulate accumulate) {
  Floats a(0.f), b(0.f), c(0.f), d(0.f);
  Index i = 0;
  for (; i + 4 * lanes <= size; i += 4 * lanes) {
    a = accumulate(i, a);
    b = accumulate(i + lanes, b);
    c = accumulate(i + 2 * lanes, c);
    d = accumulate(i + 3 * lanes, d);
  }
  for (; i < size; i += lanes) a = accumulate(i, a);
  return xsimd::reduce_add((a + b) + (c + d));
}

void add_scaled(float factor, const float* x, float* out, Index size) {
  for (Index i = 0; i < size; i += lanes) {
    xsimd::fma(Floats(factor), load<Floats>(x + i), load<Floats>(out + i)).store_unaligned(out + i);
  }
}

void add_product(const float* base, float factor, const float* a, const float* b, float* out, Index size) {
  for (Index i = 0; i < size; i += lanes) {
    xsimd::fma(factor * load<Floats>(a + i), load<Floats>(b + i), load<Floats>(base + i)).store_unaligned(out + i);
  }
}

/// The derivative of `model` along `x`. With `Update`, the same pass first adds `change * changed_x` to its step.
template <bool Update>
FORGECORE_INLINE float compute_slope(Quadratic model, const float* x, float change, const float* changed_x) {
  return sum_vectors(model.size, [=](Index i, Floats sum) {
    Floats step = load<Floats>(model.step + i);
    if constexpr (Update) {
      step = xsimd::fma(Floats(change), load<Floats>(changed_x + i), step);
      step.store_unaligned(model.step + i);
    }
    const Floats residual = xsimd::fma(load<Floats>(model.curvature + i), step, load<Floats>(model.gradient + i));
    return xsimd::fma(load<Floats>(x + i), residual, sum);
  });
}

double sweep_coordinates(const Quadratic& model, Penalty penalty, Coordinate* const* coordinates, Index count) {
  const float *curvature = model.curvature, *pending_x = nullptr;
  float pending_change = 0;  // a coordinate's update of the step is fused with the next one's slope
  double decrease = 0;
  for (Index position = 0; position < count; ++position) {
    Coordinate* coordinate = coordinates[position];
    const float *x = coordinate->x, value = coordinate->value;

    const float slope = pending_change == 0 ? compute_slope<false>(model, x, 0, nullptr)
                                            : compute_slope<true>(model, x, pending_change, pending_x);
    pending_change = 0;
    const auto [l1, l2] = coordinate->index < 0 ? Penalty{0, 0} : penalty;
    if (value == 0 && slope <= l1 && slope >= -l1) continue;
    if (coordinate->curvature == 0) {
      coordinate->curvature = sum_vectors(model.size, [=](Index i, Floats sum) {
        const Floats values = load<Floats>(x + i);
        return xsimd::fma(values * load<Floats>(curvature + i), values, sum);
      });
    }
    const float target = coordinate->curvature * value - slope, total_curvature = coordinate->curvature + l2;
    if (total_curvature == 0) continue;
    coordinate->value = (target > l1 ? target - l1 : target < -l1 ? target + l1 : 0) / total_curvature;
    pending_x = x;
    pending_change = coordinate->value - value;
    decrease += 0.5 * total_curvature * pending_change * pending_change;
  }
  if (pending_change != 0) add_scaled(pending_change, pending_x, model.step, model.size);
  return decrease;
}

constexpr int tile_columns = 4;

/// The dot products of `tile_columns` columns with `Vectors` consecutive vectors, for the first `count` columns.
template <int Vectors>
FORGECORE_INLINE void multiply_tile(const float* const* x, Index count, const float* vectors, Index size, float* out,
                                    Index out_stride) {
  Floats sums[tile_columns * Vectors];
  FORGECORE_UNROLL
  for (int t = 0; t < tile_columns * Vectors; ++t) sums[t] = 0.f;
  for (Index i = 0; i < size; i += lanes) {
    FORGECORE_UNROLL
    for (int t = 0; t < tile_columns * Vectors; ++t) {
      sums[t] = xsimd::fma(load<Floats>(x[t / Vectors] + i), load<Floats>(vectors + t % Vectors * size + i), sums[t]);
    }
  }
  FORGECORE_UNROLL
  for (int t = 0; t < tile_columns * Vectors; ++t) {
    if (t / Vectors < count) out[t / Vectors * out_stride + t % Vectors] = xsimd::reduce_add(sums[t]);
  }
}

void multiply_columns(MatrixView<const float> columns, const Index* indices, Index count,
                      MatrixView<const float> vectors, float* out) {
  const Index size = columns.cols, stride = vectors.rows;
  for (Index first = 0; first < count; first += tile_columns, out += tile_columns * stride) {
    const float* x[tile_columns];
    for (int c = 0; c < tile_columns; ++c) x[c] = columns.data + indices[first + c < count ? first + c : first] * size;
    Index k = 0;
    for (; k + 2 <= stride; k += 2) multiply_tile<2>(x, count - first, vectors.data + k * size, size, out + k, stride);
    if (k < stride) multiply_tile<1>(x, count - first, vectors.data + k * size, size, out + k, stride);
  }
}

}  // namespace

constinit const Kernels FORGECORE_ISA{sweep_coordinates, multiply_columns, add_scaled, add_product};

}  // namespace forgecore::linear
