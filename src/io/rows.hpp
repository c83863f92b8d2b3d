// Any matrix, a row at a time, and numbers from one type to another without silent loss.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "nearkin/matrix.hpp"

namespace nearkin::io {

// Rising columns, each once: the non-zeros of a dense row, or what a sparse one stores.
struct SparseRow {
  std::vector<std::int64_t> columns;
  std::vector<double> values;

  void read(const MatrixView& matrix, std::int64_t row);
  void drop_zeros();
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
