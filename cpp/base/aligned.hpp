#pragma once

#include <vector>
#include <xsimd/memory/xsimd_aligned_allocator.hpp>

namespace forgecore {

inline constexpr int cache_line = 64;

/// Storage in which no SIMD load straddles two cache lines.
template <class T>
using AlignedVector = std::vector<T, xsimd::aligned_allocator<T, cache_line>>;

}  // namespace forgecore
