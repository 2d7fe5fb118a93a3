#include "text/cells.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

namespace forgecore::text {
namespace {

constexpr double not_parsed = std::numeric_limits<double>::quiet_NaN();
constexpr double not_converted = std::numeric_limits<double>::infinity();
constexpr double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/// A bounds-checked read position in a row.
struct Cursor {
  const char* current;
  const char* end;

  bool skip(char expected) {
    const bool found = current != end && *current == expected;
    current += found;
    return found;
  }

  /// Appends digits to `value`, which wraps around after 19, and returns their count.
  Index read_digits(std::uint64_t& value) {
    const char* const start = current;
    for (; current != end; ++current) {
      const unsigned digit = static_cast<unsigned char>(*current) - unsigned{'0'};
      if (digit > 9) break;
      value = 10 * value + digit;
    }
    return current - start;
  }

  /// Converts a number only if its mantissa and power of ten are both exact doubles, so that one operation rounds
  /// correctly (Clinger 1990). Returns `not_converted` for any other valid number.
  double read_number(char decimal) {
    constexpr double signs[] = {1, -1};
    const double sign = signs[skip('-')];
    std::uint64_t mantissa = 0;
    const Index integer_digits = read_digits(mantissa);
    const Index fraction_digits = skip(decimal) ? read_digits(mantissa) : 0;
    if (integer_digits + fraction_digits == 0) return not_parsed;
    Index power = -fraction_digits;
    if (skip('e') || skip('E')) {
      const bool negative = !skip('+') && skip('-');
      std::uint64_t exponent = 0;
      const Index length = read_digits(exponent);
      if (length == 0 || length > 3) return not_parsed;
      power += (negative ? -1 : 1) * static_cast<Index>(exponent);
    }
    if (integer_digits + fraction_digits > 19 || mantissa > std::uint64_t{1} << 53 || std::abs(power) > 22)
      return not_converted;
    const double value = sign * static_cast<double>(static_cast<std::int64_t>(mantissa));
    return power <= 0 ? value / powers_of_ten[-power] : value * powers_of_ten[power];
  }
};

void append_cell(UnparsedCells& unparsed, Index index, const char* start, const char* end) {
  require(std::ssize(unparsed.characters) + (end - start) <= std::numeric_limits<std::int32_t>::max(),
          "A line holds more than 2 GB of text.");
  unparsed.indices.push_back(index);
  unparsed.characters.insert(unparsed.characters.end(), start, end);
  unparsed.offsets.push_back(static_cast<std::int32_t>(unparsed.characters.size()));
}

}  // namespace

Index count_cells(std::string_view row, char separator) {
  constexpr std::size_t chunk_size = 240;  // Its count fits a byte, so the compiler can keep one in each SIMD lane.
  Index cell_count = 1;
  for (std::size_t start = 0; start < row.size(); start += chunk_size) {
    std::uint8_t count = 0;
    for (const char character : row.substr(start, chunk_size))
      count += static_cast<std::uint8_t>(character == separator);
    cell_count += count;
  }
  return cell_count;
}

UnparsedCells read_plain_cells(std::span<const std::string_view> rows, char separator, char decimal,
                               std::span<const bool> verbatim, MatrixView<double> numbers) {
  require(numbers.rows == std::ssize(rows) && numbers.cols == std::ssize(verbatim),
          "numbers must have one row per item of rows, and one column per item of verbatim.");
  UnparsedCells unparsed;
  Index index = 0;
  for (const std::string_view row : rows) {
    Cursor cursor{row.data(), row.data() + row.size()};
    for (Index column = 0; column < numbers.cols; ++column, ++index) {
      if (column > 0 && !cursor.skip(separator)) require(false, "A row has too few cells: verbatim has more items.");
      const char* const start = cursor.current;
      double value = cursor.read_number(decimal);
      if (std::isnan(value) || verbatim[column] || (cursor.current != cursor.end && *cursor.current != separator)) {
        value = not_parsed;
        cursor.current = std::find(start, cursor.end, separator);
        if (cursor.current != start || verbatim[column]) append_cell(unparsed, index, start, cursor.current);
      } else if (value == not_converted) {
        append_cell(unparsed, index, start, cursor.current);
      }
      numbers.data[index] = value;
    }
    require(cursor.current == cursor.end, "A row has too many cells: verbatim has fewer items.");
  }
  return unparsed;
}

}  // namespace forgecore::text
