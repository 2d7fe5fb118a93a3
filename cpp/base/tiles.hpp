// Loops over matrices in tiles that fit the vector registers. For kernels.cpp files only.
#pragma once

#include "base/simd.hpp"
#include "base/views.hpp"

namespace forgecore {
namespace {

template <class V>
FORGECORE_INLINE V load(const float* from) {
  return V::load_unaligned(from);
}

template <int N>
using Count = std::integral_constant<int, N>;

/// Covers `n_columns` with the widest tiles that fit: `body(V, Count<vectors>, first column)`.
template <int MaxVectors, class Body>
FORGECORE_INLINE void for_column_tiles(Index n_columns, Body body) {
  Index column = 0;
  if constexpr (MaxVectors >= 4) {
    for (; column + 4 * lanes <= n_columns; column += 4 * lanes) body(Floats{}, Count<4>{}, column);
  }
  for (; column + 2 * lanes <= n_columns; column += 2 * lanes) body(Floats{}, Count<2>{}, column);
  for (; column + lanes <= n_columns; column += lanes) body(Floats{}, Count<1>{}, column);
  if constexpr (lanes > 8) {
    if (column < n_columns) body(NarrowFloats{}, Count<1>{}, column);
  }
}

/// A matrix product: `finish(offset, vector)` receives each part of a b, where `b` and the
/// result have `n_columns` and a(row, k) = a[row * row_step + k * depth_step]. `n_rows` is a multiple of 8.
template <class Finish>
FORGECORE_INLINE void multiply(const float* a, Index row_step, Index depth_step, const float* b, Index n_rows,
                               Index depth, Index n_columns, Finish finish) {
  for_column_tiles<vector_registers / 8>(n_columns, [&]<class V, int Vectors>(V, Count<Vectors>, Index column) {
    constexpr int rows = Vectors * 8 <= vector_registers / 2 ? 8 : 4;
    for (Index row = 0; row < n_rows; row += rows) {
      V sum[rows][Vectors];
      FORGECORE_UNROLL
      for (int i = 0; i < rows * Vectors; ++i) sum[i / Vectors][i % Vectors] = 0.f;
      const float *left = a + row * row_step, *right = b + column;
      Index k = depth;
      do {
        V factor[Vectors];
        FORGECORE_UNROLL
        for (int c = 0; c < Vectors; ++c) factor[c] = load<V>(right + c * V::size);
        FORGECORE_UNROLL
        for (int r = 0; r < rows; ++r) {
          const V scalar(left[r * row_step]);
          FORGECORE_UNROLL
          for (int c = 0; c < Vectors; ++c) sum[r][c] = xsimd::fma(scalar, factor[c], sum[r][c]);
        }
        left += depth_step;
        right += n_columns;
      } while (--k);
      FORGECORE_UNROLL
      for (int i = 0; i < rows * Vectors; ++i) {
        finish((row + i / Vectors) * n_columns + column + i % Vectors * V::size, sum[i / Vectors][i % Vectors]);
      }
    }
  });
}

}  // namespace
}  // namespace forgecore
