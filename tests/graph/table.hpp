// A matrix as the tests think of it, and every way in which a caller may store one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "nearkin/matrix.hpp"

namespace nearkin::test {

struct Entry {
  std::int64_t column;
  double value;
};

// The entries that are not zero, by rising column.
using Row = std::vector<Entry>;

struct Table {
  std::int64_t columns = 0;
  std::vector<Row> rows;

  std::int64_t size() const { return static_cast<std::int64_t>(rows.size()); }
  Table slice(std::int64_t begin, std::int64_t end) const {
    return {columns, {rows.begin() + begin, rows.begin() + end}};
  }
};

Table table_of(const std::vector<std::vector<double>>& rows);
Table column_of(const std::vector<double>& values);

enum class Storage : std::uint8_t {
  row_major,
  column_major,
  // Unused numbers lie between the columns and between the rows.
  padded,
  // Both strides are negative.
  reversed,
  csr32,
  csr64,
  // Falling columns, stored zeros, and values split over repeated columns.
  untidy_csr,
};

// A stored matrix, and the numbers that it holds after rounding to its type.
struct Input {
  Table table;
  Matrix matrix;
  std::string description;

  operator const MatrixView&() const { return matrix.view(); }
};

// Types other than float32 and float64 are for small integers only.
Input store(Table table, Storage storage = Storage::row_major, Scalar type = Scalar::float64);

// For `Options::packed`. The table has a multiple of eight columns, and only ones.
Input pack(Table table, Storage storage = Storage::row_major, Scalar type = Scalar::uint8);

}  // namespace nearkin::test
