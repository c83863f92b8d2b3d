// Any matrix, a row at a time, and numbers from one type to another without silent loss.
#pragma once

#include <cstdint>
#include <span>

#include "platform/tidy_row.hpp"

namespace nearkin::io {

struct SparseRow : TidyRow {
  // Throws for a 64-bit integer that float64 cannot hold.
  void load(const MatrixView& matrix, std::int64_t row);
};

// Every value of a row, zeros too.
void read_dense_row(const MatrixView& matrix, std::int64_t row, std::span<double> out);

Scalar type_of(const MatrixView& matrix);
// The values that the matrix stores.
std::int64_t entries_of(const MatrixView& matrix);

// Throws for a 64-bit integer that float64 cannot hold.
void widen(Values values, std::span<double> out);

// Writes `values` as `type` to `out`, which need not be aligned. Returns the first one that does
// not fit, or null. With `round`, float32 takes any value within its range.
const double* narrow(std::span<const double> values, Scalar type, bool round, void* out);

}  // namespace nearkin::io
