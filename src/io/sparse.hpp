// Sparse matrices from files, brought into CSR form with rising columns.
#pragma once

#include <cstdint>

#include "nearkin/matrix.hpp"

namespace nearkin::io {

// Rows cost memory even when they are empty, so a few bytes must not be able to ask for billions.
inline constexpr std::int64_t kMostRowsBeyondEntries = std::int64_t{1} << 24;

// Entries in any order, within the shape.
struct Triples {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  Array<std::int64_t> row = {};
  Array<std::int64_t> column = {};
  Array<double> value = {};
};

// Sums repeated entries. The values get `type` if they all fit it, and are float64 if not.
Matrix compress(const Triples& triples, Scalar type);

// Checks a matrix whose arrays have `rows + 1` offsets and `entries` indices and values. It is
// copied only if its rows are untidy.
Matrix checked_csr(const Matrix& matrix, std::int64_t entries);

// Dense matrices are not copied.
Matrix transposed(const Matrix& matrix);

// A float64 matrix with its values as `type`, if they all fit; otherwise the matrix itself. A dense
// one must be without gaps.
Matrix narrowed(const Matrix& matrix, Scalar type);

}  // namespace nearkin::io
