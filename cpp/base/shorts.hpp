// Vectors of 16-bit integers, in one or two 128-bit segments. For kernels.cpp files only.
#pragma once

#include "base/simd.hpp"
#include "base/views.hpp"

namespace forgecore {
namespace {

constexpr int segment_lanes = 8;

#if XSIMD_WITH_AVX2
using Shorts = xsimd::batch<std::int16_t, xsimd::avx2>;

/// Segment s holds the 8 values from `offset` of `columns[8 * s]`.
FORGECORE_INLINE Shorts load_segments(const std::uint16_t* const* columns, Index offset) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(columns[segment_lanes] + offset),
                             reinterpret_cast<const __m128i*>(columns[0] + offset));
}
// xsimd's zips cross the segments, which takes twice as many instructions.
FORGECORE_INLINE Shorts zip_low(Shorts a, Shorts b) { return _mm256_unpacklo_epi16(a, b); }
FORGECORE_INLINE Shorts zip_high(Shorts a, Shorts b) { return _mm256_unpackhi_epi16(a, b); }
#else
using Shorts = xsimd::batch<std::int16_t>;

FORGECORE_INLINE Shorts load_segments(const std::uint16_t* const* columns, Index offset) {
  return Shorts::load_unaligned(reinterpret_cast<const std::int16_t*>(columns[0] + offset));
}
FORGECORE_INLINE Shorts zip_low(Shorts a, Shorts b) { return xsimd::zip_lo(a, b); }
FORGECORE_INLINE Shorts zip_high(Shorts a, Shorts b) { return xsimd::zip_hi(a, b); }
#endif

constexpr int short_lanes = Shorts::size;

/// Transposes the 8 × 8 matrix in each segment of 8 vectors.
FORGECORE_INLINE void transpose_segments(Shorts* rows) {
  FORGECORE_UNROLL
  for (int step = 1; step < segment_lanes; step *= 2) {
    Shorts next[segment_lanes];
    FORGECORE_UNROLL
    for (int k = 0; k < segment_lanes / 2; ++k) {
      next[2 * k] = zip_low(rows[k], rows[k + segment_lanes / 2]);
      next[2 * k + 1] = zip_high(rows[k], rows[k + segment_lanes / 2]);
    }
    FORGECORE_UNROLL
    for (int k = 0; k < segment_lanes; ++k) rows[k] = next[k];
  }
}

/// The `lanes` values from lane `first` of `values`, sign-extended.
FORGECORE_INLINE Ints load_widened(const Shorts& values, [[maybe_unused]] int first) {
#if XSIMD_WITH_AVX512F
  return _mm512_cvtepi16_epi32(values);
#elif XSIMD_WITH_AVX2
  return _mm256_cvtepi16_epi32(_mm_load_si128(reinterpret_cast<const __m128i*>(&values) + first / lanes));
#else
  return xsimd::bitwise_cast<std::int32_t>(first == 0 ? zip_low(values, values) : zip_high(values, values)) >> 16;
#endif
}

}  // namespace
}  // namespace forgecore
