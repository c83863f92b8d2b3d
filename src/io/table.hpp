// What the formats that write a `ResultTable` share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "nearkin/io.hpp"

namespace nearkin::io {

inline std::int64_t first_line_of(const ResultTable& table, std::int64_t row) {
  return table.offsets.empty() ? row : table.offsets[row];
}

inline std::int64_t lines_of(const ResultTable& table) { return first_line_of(table, table.rows); }

inline std::int64_t row_of_line(const ResultTable& table, std::int64_t line) {
  if (table.offsets.empty()) return line;
  return std::ranges::upper_bound(table.offsets, line) - table.offsets.begin() - 1;
}

inline bool holds_integers(const ResultColumn& column) {
  return column.holds != Holds::numbers || column.values.type == Scalar::int64;
}

// The value of a column of integers in `line`, which is one of `row`.
inline std::int64_t integer_at(const ResultColumn& column, std::int64_t row, std::int64_t line) {
  const auto* const values = static_cast<const std::int64_t*>(column.values.data);
  return values != nullptr ? values[line] : row;
}

// Empty for a column that is written as numbers.
inline std::span<const std::string> names_for(const ResultColumn& column,
                                              const WriteOptions& options) {
  if (column.holds == Holds::numbers) return {};
  return column.holds == Holds::rows ? options.row_names : options.neighbor_names;
}

}  // namespace nearkin::io
