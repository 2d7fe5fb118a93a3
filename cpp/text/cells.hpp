// The fast path of table parsing: splits rows into cells and converts the short numbers without thousands marks.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/views.hpp"

namespace forgecore::text {

/// The number of cells in `row`; several times as fast as Python's `str.count`.
Index count_cells(std::string_view row, char separator);

/// Cells for the caller to parse: their indices in the flattened matrix, and their text in Arrow's string layout.
struct UnparsedCells {
  std::vector<Index> indices;
  std::vector<std::int32_t> offsets{0};
  std::vector<std::uint8_t> characters;
};

/// Fills one row of `numbers` from each of `rows`. The cells that are not converted are returned, as are
/// all cells of the `verbatim` columns. Their value is infinity for a valid number too long to convert exactly, and
/// otherwise NaN. An empty cell is NaN and is not returned. Throws if a row has too many or too few cells.
UnparsedCells read_plain_cells(std::span<const std::string_view> rows, char separator, char decimal,
                               std::span<const bool> verbatim, MatrixView<double> numbers);

}  // namespace forgecore::text
