// A sorting network over rows of SIMD vectors: every lane is sorted on its own, without a branch on the data.
// For kernels.cpp files only.
#pragma once

#include <bit>
#include <limits>

#include "base/simd.hpp"
#include "base/views.hpp"

namespace forgecore {
namespace {

template <class V>
FORGECORE_INLINE void order(V& low, V& high) {
  const V smaller = xsimd::min(low, high);
  high = xsimd::max(low, high);
  low = smaller;
}

/// Sorts N registers that hold two sorted halves (`Mirror`) or one bitonic sequence.
template <int N, bool Mirror, class V>
FORGECORE_INLINE void merge_registers(V* r) {
  if constexpr (N > 1) {
    FORGECORE_UNROLL
    for (int k = 0; k < N / 2; ++k) order(r[k], r[Mirror ? N - 1 - k : N / 2 + k]);
    merge_registers<N / 2, false>(r);
    merge_registers<N / 2, false>(r + N / 2);
  }
}

/// Batcher's odd-even merge of two sorted halves, among N registers that lie `Step` apart. It needs fewer comparisons
/// than the bitonic merge, but cannot be cut into trips through memory.
template <int N, int Step, class V>
FORGECORE_INLINE void merge_odd_even(V* r) {
  if constexpr (N == 2) {
    order(r[0], r[Step]);
  } else {
    merge_odd_even<N / 2, 2 * Step>(r);
    merge_odd_even<N / 2, 2 * Step>(r + Step);
    FORGECORE_UNROLL
    for (int k = 1; k < N - 1; k += 2) order(r[k * Step], r[(k + 1) * Step]);
  }
}

template <int N, class V>
FORGECORE_INLINE void sort_registers(V* r) {
  if constexpr (N > 1) {
    sort_registers<N / 2>(r);
    sort_registers<N / 2>(r + N / 2);
    merge_odd_even<N, 1>(r);
  }
}

/// What is known of N rows before they are sorted.
enum class Known { nothing, sorted_halves, bitonic };

template <int N, Known known, class V, class Position>
FORGECORE_INLINE void sort_at(V* rows, Position position) {
  V r[N];
  FORGECORE_UNROLL
  for (int k = 0; k < N; ++k) r[k] = rows[position(k)];
  if constexpr (known == Known::nothing) {
    sort_registers<N>(r);
  } else {
    merge_registers<N, known == Known::sorted_halves>(r);
  }
  FORGECORE_UNROLL
  for (int k = 0; k < N; ++k) rows[position(k)] = r[k];
}

/// Sorts the N rows that `position` names. Rows past the end all stand on the sentinel, `rows[n]`.
template <int N, Known known, class V, class Position>
FORGECORE_INLINE void in_registers(V* rows, Index n, Position position) {
  if (position(N - 1) < n) return sort_at<N, known>(rows, position);
  if constexpr (N > 2) {
    // The upper half is all sentinels, so the first step would move nothing.
    constexpr Known lower = known == Known::nothing ? known : Known::bitonic;
    if (position(N / 2) >= n) return in_registers<N / 2, lower>(rows, n, position);
  }
  sort_at<N, known>(rows, [=](int k) { return position(k) < n ? position(k) : n; });
}

/// Sorts every run of 16 rows.
template <Known known, class V>
void sort_runs(V* rows, Index n) {
  for (Index base = 0; base < n; base += 16) {
    in_registers<16, known>(rows, n, [=](int k) { return base + k; });
  }
}

/// log2(N) steps of the merge within every run of `span` rows, in one trip through memory.
template <int N, bool Mirror, class V>
void merge_runs(V* rows, Index n, Index span) {
  const Index stride = span / N;
  for (Index base = 0; base + (Mirror ? span / 2 : stride) < n; base += span) {
    for (Index i = 0; i < stride; ++i) {
      const auto position = [=](int k) { return base + k * stride + (Mirror && k >= N / 2 ? stride - 1 - i : i); };
      if (position(1) < n) in_registers<N, Mirror ? Known::sorted_halves : Known::bitonic>(rows, n, position);
    }
  }
}

/// The whole merge within every run of `span` rows.
template <bool Mirror, class V>
void merge_all_steps(V* rows, Index n, Index span) {
  const int first =
      (std::countr_zero(static_cast<std::uint64_t>(span)) - 1) % 4 + 1;  // leaves a multiple of four steps
  if (first == 1) merge_runs<2, Mirror>(rows, n, span);
  if (first == 2) merge_runs<4, Mirror>(rows, n, span);
  if (first == 3) merge_runs<8, Mirror>(rows, n, span);
  if (first == 4) merge_runs<16, Mirror>(rows, n, span);
  for (Index rest = span >> first; rest > 16; rest /= 16) merge_runs<16, false>(rows, n, rest);
  if (span > 16) sort_runs<Known::bitonic>(rows, n);
}

/// Sorts each lane of `rows[0, n)` upwards in O(n log² n). Overwrites `rows[n]`.
template <class V>
void sort_lanes(V* rows, Index n) {
  constexpr auto largest = std::numeric_limits<typename V::value_type>::max();
  rows[n] = V(largest);
  sort_runs<Known::nothing>(rows, n);
  for (Index span = 32; span / 2 < n; span *= 2) merge_all_steps<true>(rows, n, span);
}

}  // namespace
}  // namespace forgecore
