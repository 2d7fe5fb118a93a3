#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace forgecore {

/// Sizes and offsets are 64-bit: row * n_features passes 2^31 at a million features.
/// Not `int64_t`, which on macOS is another type than `std::ssize` and NumPy's shapes give.
using Index = std::ptrdiff_t;
static_assert(sizeof(Index) == 8);

/// A borrowed row-major matrix.
template <class T>
struct MatrixView {
  T* data;
  Index rows, cols;

  T* operator[](Index row) const { return data + row * cols; }
};

/// A borrowed matrix in whatever order it lies in memory, so that the user's data is never copied.
template <class T>
struct StridedView {
  T* data;
  Index rows, cols, row_stride, col_stride;

  T& operator()(Index row, Index col) const { return data[row * row_stride + col * col_stride]; }
};

/// Samples × features.
using DataView = StridedView<const float>;

constexpr Index ceil_div(Index n, Index divisor) { return (n + divisor - 1) / divisor; }
constexpr Index round_up(Index n, Index multiple) { return ceil_div(n, multiple) * multiple; }

/// Python sees a failed requirement as ValueError.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class Range>
void require_indices(const Range& indices, Index size, const char* message) {
  bool valid = true;
  for (const auto index : indices) valid &= index >= 0 && index < size;
  require(valid, message);
}

}  // namespace forgecore
