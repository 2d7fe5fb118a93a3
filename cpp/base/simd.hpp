// Vector types of the instruction set being compiled. For kernels.cpp files only.
//
// Such a file keeps everything but its table in an unnamed namespace and uses no containers: the linker may hand a
// shared inline function, wide instructions included, to code that runs on any CPU.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>
#include <xsimd/xsimd.hpp>

#include "base/cpu.hpp"

static_assert(XSIMD_VERSION_MAJOR == 14);

#define FORGECORE_INLINE XSIMD_INLINE
#if defined(__GNUC__) || defined(__clang__)
#define FORGECORE_UNROLL _Pragma("GCC unroll 16")
#else
#define FORGECORE_UNROLL
#endif

namespace forgecore {
namespace {

using Floats = xsimd::batch<float>;
using Doubles = xsimd::batch<double>;
using Ints = xsimd::batch<std::int32_t>;
constexpr int lanes = Floats::size;

/// At most eight lanes, for rows that are eight floats long.
#if XSIMD_WITH_AVX512F
using NarrowFloats = xsimd::batch<float, xsimd::fma3<xsimd::avx2>>;
#else
using NarrowFloats = Floats;
#endif

#if XSIMD_WITH_NEON64
// On arm64, xsimd's own versions refine hardware estimates and are not correctly rounded.
FORGECORE_INLINE Floats divide(Floats a, Floats b) { return vdivq_f32(a, b); }
FORGECORE_INLINE Floats root(Floats a) { return vsqrtq_f32(a); }
#else
FORGECORE_INLINE Floats divide(Floats a, Floats b) { return a / b; }
FORGECORE_INLINE Floats root(Floats a) { return xsimd::sqrt(a); }
#endif

template <int First>
struct EveryOther {
  static constexpr std::uint32_t get(std::size_t i, std::size_t) { return static_cast<std::uint32_t>(2 * i + First); }
};

/// Lane i is the sum of the lanes of `rows[i]`.
template <class V, int N = V::size>
FORGECORE_INLINE V sum_each(const V* rows) {
  if constexpr (V::size <= 8) {
    return xsimd::haddp(rows);  // with 16 lanes, xsimd 14.1 returns these sums out of order
  } else if constexpr (N == 1) {
    return rows[0];
  } else {
    const V a = sum_each<V, N / 2>(rows), b = sum_each<V, N / 2>(rows + N / 2);
    return xsimd::shuffle(a, b, xsimd::make_batch_constant<std::uint32_t, EveryOther<0>>()) +
           xsimd::shuffle(a, b, xsimd::make_batch_constant<std::uint32_t, EveryOther<1>>());
  }
}

constexpr int vector_registers = XSIMD_WITH_AVX512F || XSIMD_WITH_NEON64 ? 32 : 16;

}  // namespace
}  // namespace forgecore
